from monoboost._core.coded import Coded

class Layout:
    def __init__(self, coded: Coded) -> None: ...
