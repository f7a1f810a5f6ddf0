"""The methods that ship with yawbench: one subpackage each, with its own entry point."""
