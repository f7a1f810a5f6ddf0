"""The conformance suite: what every stage must do, whoever wrote it.

@parametrize_with_checks([MyNormalizer()])
def test_conformance(stage, check):
    check(stage)
"""

from yawbench.testing.suite import Check, Finding, Nonconformance, check_plugin, checks_for, parametrize_with_checks

__all__ = ["Check", "Finding", "Nonconformance", "check_plugin", "checks_for", "parametrize_with_checks"]
