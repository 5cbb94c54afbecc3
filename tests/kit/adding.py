"""A plugin made of one function."""

from stead.runtime.backstage import Lodging, Resident


class Adding(Resident):
    """With a digest it stands for an installed plugin."""

    def __init__(self, register, name="acme", digest=None):
        self.name, self._register, self._digest = name, register, digest

    def setup(self, host):
        self._register(host)

    def _move_in(self, backstage):
        return Lodging(digest=self._digest)
