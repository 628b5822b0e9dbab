import sys

from mfcgpe_dist.cli.main import main

sys.exit(main())
