"""Decides what a person may be shown from one seat, whether they play in it or watch.

Whatever a game has not declared public is withheld, unless sample games show that the seat's own
observations would tell it anyway. That evidence goes on being checked in the real games.
"""

from selfplay.play.playthrough import Action, Move, Playthrough
from selfplay.play.renderer import Renderer
from selfplay.play.samples import Samples, change, digest, numbers_observed, situation
from selfplay_envs.drawing import Frame

_WITHHELD = (
    "The seat's observation is shown, since the game's own drawing could show what the seat cannot "
    "know. --reveal shows that drawing. To draw for one seat, give the game a method {}."
)
_ONLY_PICTURES = "The game draws only pictures, so you see your seat's observation; try --web."


class Secrecy:
    """With `reveal`, nothing is withheld. `note` says why a drawing is not shown."""

    def __init__(self, renderer: Renderer, reveal: bool) -> None:
        self._renderer, self._reveals = renderer, reveal
        game, traits = renderer.game, renderer.traits
        self._samples = samples = Samples(renderer)
        is_open = reveal or traits.hides_nothing

        self._tells_all_moves = is_open or traits.moves_are_public
        self._moves = {} if self._tells_all_moves else samples.moves_by_change()
        moves_are_public = self._tells_all_moves or bool(self._moves)

        self._trusts_frames = is_open or traits.draws_no_secret or bool(traits.render_for)
        has_frames = samples.has_frames()
        self.shows_only_numbers = not (has_frames or samples.observes_pictures())
        # A game with a model has said for itself whether it hides anything.
        is_tested = has_frames and not (self._trusts_frames or game.display)
        self._ignores_luck = is_tested and moves_are_public and samples.ignore_luck()
        self._frames = samples.frames_by_situation() if is_tested and not self._ignores_luck else {}

        # Whether the other seats' moves can be watched being made, one by one.
        self.shows_every_move = moves_are_public and (self._trusts_frames or self._ignores_luck)
        self.note = ""
        if has_frames and not (self._trusts_frames or self._ignores_luck or self._frames):
            remedy = "render(state, seat)" if game.display else "render_for(agent)"
            self.note = _WITHHELD.format(remedy)
        elif not has_frames and renderer.omits_pictures:
            self.note = _ONLY_PICTURES

    def frame(self, playthrough: Playthrough, seat: int) -> Frame | None:
        """What the seat may see. During another's turn, that may be nothing."""
        if playthrough.mover not in (seat, None) and not self.shows_every_move:
            return None
        frame = self._safe_drawing(playthrough, seat)
        return self._renderer.observed(playthrough, seat) if frame is None else frame

    def _safe_drawing(self, playthrough: Playthrough, seat: int) -> Frame | None:
        renderer = self._renderer
        if self._reveals and (frame := renderer.own(playthrough, seat)) is not None:
            return frame
        if self._trusts_frames:
            return renderer.for_seat(playthrough, seat)
        if self._ignores_luck:
            expected = self._samples.frame_with_other_luck(playthrough, seat)
        elif (expected := self._frames.get(situation(playthrough, seat))) is None:
            return None
        frame = renderer.own(playthrough, seat)
        return frame if digest(frame) == expected else None

    def play(self, playthrough: Playthrough, action: Action, viewer: int) -> list[Move]:
        """Make the move. Returns it, and what chance then did, if the viewer may know of it."""
        made, mover = len(playthrough.moves), playthrough.turn.seat
        is_told = self._tells_all_moves or mover == viewer
        if is_told or not self._moves:
            playthrough.play(action)
        else:
            before = numbers_observed(playthrough, viewer)
            playthrough.play(action)
            seen = change(before, numbers_observed(playthrough, viewer))
            # A move that changed nothing is told only if sample games had the same.
            is_told = self._moves.get((viewer, mover, seen), action if seen else None) == action
        return playthrough.moves[made:] if is_told else []

    def close(self) -> None:
        self._samples.close()
