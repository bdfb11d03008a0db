"""The state of the switch."""


class Settings:
    enabled = False
    check = False
    arch = "sm_120"

    @property
    def capability(self) -> tuple[int, int]:
        return divmod(int(self.arch.removeprefix("sm_")), 10)


settings = Settings()
