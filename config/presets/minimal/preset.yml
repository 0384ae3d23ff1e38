name: Minimal
description: A persistent shell, an editor and a one-line prompt. For small models and for evaluations.
order: 10
