"""Agents on other machines. The machine that *dials* runs `ssh HOST rsup link`, and the other one *answers*.

    laptop: store <-> link -- ssh box rsup link -- link <-> store :box

Each store is the truth for its own peers, and holds the other's as cached rows. A link carries peers and mail both
ways, and nothing else. Every other request takes an ssh command of its own, which only the dialling side can run.
"""
