"""`python -m yawbench`."""

from yawbench.cli import main

if __name__ == "__main__":
    main()
