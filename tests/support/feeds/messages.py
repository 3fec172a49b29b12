"""GRIB messages of the simulated world, encoded by ecCodes on the providers' real grids."""

import functools
import struct
import threading

import eccodes
import numpy as np

from tests.support.feeds import world

_LOCK = threading.Lock()
PARAMETERS = {"2t": (0, 0, 0, 103, 2), "lsm": (2, 0, 0, 1, 0), "2d": (0, 0, 6, 103, 2)}


def encode(values, keys):
    handle = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
    for key, value in keys.items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set_values(handle, values.ravel())
    content = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return content


def parameter_keys(name):
    names = (
        "discipline",
        "parameterCategory",
        "parameterNumber",
        "typeOfFirstFixedSurface",
        "scaledValueOfFirstFixedSurface",
    )
    return dict(zip(names, PARAMETERS[name], strict=True)) | {"scaleFactorOfFirstFixedSurface": 0}


@functools.cache
def _template(centre, name, hour, ensemble, rough):
    first = 180 if centre == "ecmwf" else 0
    latitudes, longitudes = np.meshgrid(
        np.linspace(90, -90, 721), (first + np.arange(1440) / 4 + 180) % 360 - 180, indexing="ij"
    )
    values = (
        1.0 - world.is_sea(latitudes, longitudes)
        if name == "lsm"
        else world.cycle(latitudes, longitudes, hour) + 273.15
    )
    if rough:
        # As hard to compress as a real field, which is about 0.65 MB.
        values = values + np.random.default_rng(0).normal(0, 0.08, values.shape)
    keys = {"productDefinitionTemplateNumber": int(ensemble), **parameter_keys(name), "Ni": 1440, "Nj": 721}
    keys |= {"latitudeOfFirstGridPointInDegrees": 90.0, "latitudeOfLastGridPointInDegrees": -90.0}
    keys |= {
        "longitudeOfFirstGridPointInDegrees": float(first),
        "longitudeOfLastGridPointInDegrees": (first + 359.75) % 360,
    }
    keys |= {"iDirectionIncrementInDegrees": 0.25, "jDirectionIncrementInDegrees": 0.25, "bitsPerValue": 12}
    content = encode(values, keys | {"packingType": "grid_ccsds"})
    handle = eccodes.codes_new_from_message(content)
    offsets = [eccodes.codes_get(handle, f"offsetSection{section}") for section in (1, 4, 5)]
    eccodes.codes_release(handle)
    return content, offsets


def template(centre, name, init, step, member, rough=False):
    with _LOCK:
        return _template(centre, name, (init.hour + step) % 24 if name == "2t" else 0, member is not None, rough)


def message(centre, model, name, init, step, member, rough=False):
    """A template with its run, step, member and reference value written in, which spares repacking."""
    content, (identification, product, packing) = template(centre, name, init, step, member, rough)
    content = bytearray(content)
    struct.pack_into(">HBBB", content, identification + 12, init.year, init.month, init.day, init.hour)
    struct.pack_into(">I", content, product + 18, step)
    if member is not None:
        content[product + 35] = member
    if name == "2t":
        seconds = init.timestamp() + 3600 * step
        shift = world.anomaly(seconds) + world.member_error(model, init, member or 0, seconds)
        struct.pack_into(">f", content, packing + 11, struct.unpack_from(">f", content, packing + 11)[0] + shift)
    return bytes(content)
