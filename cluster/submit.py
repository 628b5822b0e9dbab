"""`mfcgpe submit`, printing JSON.

python cluster/submit.py fit DATA --out model.json --address http://127.0.0.1:8265
"""

import sys

from mfcgpe_dist.cli.main import main

sys.exit(main(["submit", "--json", *sys.argv[1:]]))
