"""Runs the requests that `@heavy` marks in helper processes, so that they hold nothing that a save needs.

`serving` decides who waits for which job, `lanes` queues the jobs and keeps the helpers, and `helper` is what they run.
"""
