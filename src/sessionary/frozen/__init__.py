"""Snapshots that outlive the agents' clean-up. `docs/frozen.md` specifies the format.

`manifest` describes one snapshot, `packing` writes and reads its files, `vault` keeps the folder
of them all, `store` shows that folder as a store, and `thawing` makes a snapshot readable in a
`scratch` folder.
"""
