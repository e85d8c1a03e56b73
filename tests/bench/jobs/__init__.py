"""One module for each job. A job arranges the account, measures, and checks every run."""
