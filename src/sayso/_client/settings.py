"""Settings from the environment, then from `.env`."""

from typing import Any

from pydantic import SecretStr, ValidationError, field_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

from sayso._domain.errors import ConfigurationError
from sayso.channels import Telegram, Terminal
from sayso.channels._protocol import Channel

PREFIX = "SAYSO_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_file=".env", env_file_encoding="utf-8-sig", extra="ignore"
    )

    name: str = "agent"
    database_url: SecretStr = SecretStr("sqlite:///.sayso/sayso.db")
    telegram_token: SecretStr | None = None
    telegram_chat_id: str | None = None
    telegram_approvers: str | None = None
    telegram_topic_id: str | None = None
    telegram_poll: bool | None = None
    telegram_api_url: str | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _blank_is_unset(cls, value: Any) -> Any:
        if isinstance(value, str) and not value.strip():
            raise PydanticUseDefault
        return value.strip() if isinstance(value, str) else value

    def channels(self) -> list[Channel]:
        return [Terminal(), *filter(None, [self.telegram()])]

    def telegram(self) -> Telegram | None:
        given = self._section("telegram_")
        if given and "token" not in given:
            raise ConfigurationError(
                f"{PREFIX}TELEGRAM_{next(iter(given)).upper()} is set, but {PREFIX}TELEGRAM_TOKEN "
                "is not. Set the token too, or neither."
            )
        return Telegram(**given) if given else None

    def _section(self, prefix: str) -> dict[str, Any]:
        return {
            name.removeprefix(prefix): value
            for name, value in self
            if name.startswith(prefix) and value is not None
        }


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problem = error.errors()[0]  # its input may be a secret, so that is left out
        name = f"{PREFIX}{str(problem['loc'][0]).upper()}"
        raise ConfigurationError(f"{name}: {problem['msg']}.") from None
    except UnicodeDecodeError:
        raise ConfigurationError(".env is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise ConfigurationError(f".env cannot be read: {error.strerror}.") from None
