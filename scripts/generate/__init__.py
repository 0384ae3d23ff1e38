"""The parts of scripts/generate-docs."""
