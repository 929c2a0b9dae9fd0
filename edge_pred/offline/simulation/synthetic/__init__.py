"""Made-up sites, crowds and trackers to train on.

No network drives them, so they carry no data's terms. The walkers' figures were chosen so that a
network trained on them alone does well on THÖR-MAGNI and NavWareSet's training scenes. Those are
small rooms, so the streets keep it from expecting a steady walker to stop. Standing people and the
tracker's glitches were made to look like those of JRDB's training sequences.
"""
