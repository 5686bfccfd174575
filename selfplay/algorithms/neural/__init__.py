"""The network that every neural learner trains, and the buffers that feed it.

Only `device`, `network`, `optimiser` and `trunks` import PyTorch. Import them when a learner is
made, so that the learners can be listed without it.
"""
