"""How parallel file systems spread a file over their servers. Each has a file here.

``placing`` is the way in: it says which directories a run uses, and what layout their files get.
"""
