"""Noting a message's details on its tracks, once those have taken its positions."""

from edge_pred.core.kernels import kernel
from edge_pred.core.types import Floats2, Indices1
from edge_pred.tracking.bodies import note_body
from edge_pred.tracking.details import VX, VY
from edge_pred.tracking.table import Table, last_seen_s
from edge_pred.tracking.told_velocities import Belief, note_velocity


@kernel
def note_details(
    table: Table, belief: Belief, codes: Indices1, details: Floats2, stamp_s: float
) -> tuple[bool, bool]:
    """Returns whether any had a velocity, and whether belief in those is lost."""
    has_velocity = False
    for row in range(len(codes)):
        track = table.tracks[table.ids[codes[row]].track]
        note_body(track, details[row], stamp_s)
        # A sample that is late, repeated, held or dropped is no judge of a velocity.
        if last_seen_s(table, track) == stamp_s != track.gated_s and not track.is_frozen:
            velocity_m_s = complex(details[row, VX], details[row, VY])
            note_velocity(table, track, velocity_m_s, belief[0], len(codes))
        has_velocity |= track.told_s == stamp_s
    return has_velocity, belief[0].is_lost
