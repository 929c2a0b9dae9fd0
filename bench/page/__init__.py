"""Writes docs/results.md, and the README's table, from the results in bench/results.

The page is the Markdown files of `sections/`, in the order of their names, and the README's table
is `headline.md`. They hold no measured number, but Python format fields:

    {SUITE[PART][row][column]:.1f}   one figure of bench/results/figures/SUITE.json
    {SUITE[PART]}                    the whole part, as a table
    {SUITE[PART].machine}            where it was measured
    {devices}                        what `make bench` and `make gpu-check` stored

A paragraph is left out while a part that it names is not stored.
"""
