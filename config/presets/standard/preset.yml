# Its rows are the group `preset-standard` of the base bundle, where patches reach them.
name: Standard
description: The whole coding agent.
order: 0
