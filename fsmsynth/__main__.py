"""`python -m fsmsynth`."""

from fsmsynth.cli import main

main(prog_name="fsmsynth")
