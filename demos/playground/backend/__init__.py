"""The playground's Python. It runs in the browser's worker, and natively in the tests.

The page sends requests to `server.Server`. This package uses only the library's public names.
"""
