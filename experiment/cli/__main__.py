"""`python -m gazeforage.experiment.cli`: the command, for a launcher that must not depend on the PATH."""

from gazeforage.experiment.cli.main import main

if __name__ == "__main__":
    main()
