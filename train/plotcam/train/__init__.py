"""The workstation half: data sets, networks, fitting, evaluation and export."""
