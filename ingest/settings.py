"""Settings, from `settings.yaml` in the data folder and from `EMOS_*` variables, which win."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from emos.core.errors import InputError
from emos.core.plain_yaml import describe, read_mapping
from emos.trading.policy import Policy


def _address(text: str) -> str:
    if not text.startswith(("http://", "https://")):
        raise ValueError("an address begins with https:// or http://")
    return text.rstrip("/")


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _split_at_spaces(value: Any) -> Any:
    """An Apprise address may hold commas."""
    return value.split() if isinstance(value, str) else value


Address = Annotated[str, AfterValidator(_address)]
Name = Annotated[str, AfterValidator(str.lower)]


class OpenMeteoModel(BaseModel, extra="forbid", frozen=True):
    """`domain` is where the model's `meta.json` is, if not under its id."""

    id: str
    domain: str | None = None


def _id_alone(value: Any) -> Any:
    return {"id": value} if isinstance(value, str) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="EMOS_", extra="forbid", frozen=True, allow_inf_nan=False)

    # Empty means every forecast source.
    sources: Annotated[list[Name], NoDecode, BeforeValidator(_split)] = []
    prefer_grib: bool = False
    open_meteo_key: SecretStr | None = None
    open_meteo_models: dict[Name, Annotated[OpenMeteoModel, BeforeValidator(_id_alone)]] = {}
    # The first daily run fetches this much of the markets' past, and each later one a third as much again.
    price_history_days: int = Field(30, ge=0, le=90)
    # Later daily runs lengthen the history of runs and observations to this many days. 0 turns that off.
    history_days: int = Field(730, ge=0, le=3650)

    paper: Policy = Policy()
    notify: Annotated[list[SecretStr], NoDecode, BeforeValidator(_split_at_spaces)] = []

    timeout_seconds: float = Field(60, gt=0, le=600)
    retries: int = Field(3, ge=0, le=10)
    retry_wait_seconds: float = Field(1, ge=0, le=60)
    busy_wait_seconds: float = Field(300, ge=0, le=3600)
    # For mirrors of your own. The public services block those who ignore their limits.
    respect_rate_limits: bool = True

    dynamical_url: Address = "https://api.dynamical.org"
    ecmwf_urls: Annotated[list[Address], NoDecode, BeforeValidator(_split), Field(min_length=1)] = [
        "https://storage.googleapis.com/ecmwf-open-data",
        "https://data.ecmwf.int/forecasts",
        "https://ecmwf-forecasts.s3.eu-central-1.amazonaws.com",
    ]
    gfs_url: Address = "https://noaa-gfs-bdp-pds.s3.amazonaws.com"
    gfs_key: str = "gfs.{init:%Y%m%d}/{init:%H}/atmos/gfs.t{init:%H}z.pgrb2.0p25.f{step:03d}"
    gefs_url: Address = "https://noaa-gefs-pds.s3.amazonaws.com"
    gefs_key: str = "gefs.{init:%Y%m%d}/{init:%H}/atmos/pgrb2sp25/{member}.t{init:%H}z.pgrb2s.0p25.f{step:03d}"
    open_meteo_url: Address = "https://api.open-meteo.com"
    open_meteo_single_runs_url: Address = "https://single-runs-api.open-meteo.com"
    open_meteo_previous_runs_url: Address = "https://previous-runs-api.open-meteo.com"
    nbm_url: Address = "https://noaa-nbm-grib2-pds.s3.amazonaws.com"
    aviationweather_url: Address = "https://aviationweather.gov"
    iem_url: Address = "https://mesonet.agron.iastate.edu"
    hko_url: Address = "https://www.hko.gov.hk"
    gamma_url: Address = "https://gamma-api.polymarket.com"
    clob_url: Address = "https://clob.polymarket.com"
    polymarket_data_url: Address = "https://data-api.polymarket.com"
    kalshi_url: Address = "https://external-api.kalshi.com/trade-api/v2"

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings(path: Path) -> Settings:
    entries = read_mapping(path) if path.exists() else {}
    given = {name.replace("-", "_").lstrip("_"): value for name, value in entries.items() if value is not None}
    try:
        return Settings(**given)
    except ValidationError as error:
        raise InputError(f"{path} or an EMOS_ variable, {describe(error)}.") from None
    except ValueError as error:
        raise InputError(f"An EMOS_ variable cannot be read: {error}.") from None
