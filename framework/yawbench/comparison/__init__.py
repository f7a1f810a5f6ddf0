"""The head-to-head: from an experiment through the runner to the evaluation."""
