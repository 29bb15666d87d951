"""The guest that runs inside the user's interpreter. It needs only Python 3.8 and numpy, and imports relatively."""
