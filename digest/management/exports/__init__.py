"""One module for each subcommand of `export`.

Each defines `rows()`, or `add_arguments(parser)` and `run(command, options)`.
"""
