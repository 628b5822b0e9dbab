"""Files and manifests to labelled signals."""
