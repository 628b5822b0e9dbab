"""A small scaling experiment on the simulated rig. Writes scaling.csv and scaling.png here.

python examples/scaling_experiment.py [any options of `mfcgpe scale`]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mfcgpe_dist.cli.main import main
from mfcgpe_dist.recordings.simulation import write_simulated

# Short windows give many training rows, and so enough work to share out.
OPTIONS = "--preset paper --window 256 --shots 250 --generations 20 --workers 1,2"
OUTPUTS = "--csv scaling.csv --plot scaling.png"

with TemporaryDirectory() as folder:
    manifest = write_simulated(Path(folder), seconds=6.0)
    sys.exit(main(["scale", str(manifest), *OPTIONS.split(), *OUTPUTS.split(), *sys.argv[1:]]))
