"""The public data that models learn from: who made it, its licence, and where that is stated."""

from typing import NamedTuple

NO_LICENCE, RESEARCH_USE = "none stated", "research use, with credit"


class Credit(NamedTuple):
    name: str
    by: str
    licence: str
    commercial_use: bool  # True only where a stated licence allows it
    stated: str  # where to read that licence


JRDB = Credit(
    "JRDB",
    "Martín-Martín et al.",
    "CC BY-NC-SA 3.0",
    False,
    "On its site, https://jrdb.erc.monash.edu/, as third parties report it.",
)
STANFORD_DRONE = Credit(
    "Stanford Drone",
    "Robicquet et al.",
    "CC BY-NC-SA 3.0",
    False,
    "On its site, https://cvgl.stanford.edu/projects/uav_data/, as OpenTraj reports it.",
)
L_CAS = Credit(
    "L-CAS",
    "Yan et al.",
    "CC BY-NC-SA 4.0",
    False,
    "As third parties report it. Its site is "
    "https://lcas.lincoln.ac.uk/wp/research/data-sets-software/l-cas-3d-point-cloud-people-dataset/.",
)
ETH_UCY = Credit(
    "ETH and UCY",
    "Pellegrini et al. and Lerner et al.",
    RESEARCH_USE,
    False,
    "In no licence text. OpenTraj reports none for ETH, and for UCY a note that asks for credit.",
)
SIT = Credit(
    "SiT",
    "Bae et al.",
    "CC BY-NC-ND 4.0",
    False,
    "In the README of https://github.com/SPALaboratory/SiT-Dataset.",
)
ATC = Credit(
    "ATC",
    "Brščić et al.",
    RESEARCH_USE,
    False,
    "On its site, https://dil.atr.jp/crest2010_HRI/ATC_dataset/, as third parties report it.",
)
CITR = Credit("CITR", "Yang et al.", NO_LICENCE, False, "Nowhere that we know of.")
JUELICH_CORRIDORS = Credit(
    "Jülich corridors", "Forschungszentrum Jülich", NO_LICENCE, False, "Nowhere that we know of."
)
JUELICH_BOTTLENECK = Credit(
    "Jülich bottleneck",
    "Adrian et al., Forschungszentrum Jülich",
    "CC BY 4.0",
    True,
    "In its archive, https://doi.org/10.34735/ped.2018.1, as third parties report it.",
)
THOR_MAGNI = Credit(
    "THÖR-MAGNI",
    "Schreiter et al.",
    "CC BY 4.0",
    True,
    "In its Zenodo record, https://doi.org/10.5281/zenodo.10407223, as third parties report it. "
    "The tracklets come from its benchmark's repository, "
    "https://github.com/tmralmeida/lhmp-thor-magni-challenge-extras, whose LICENSE is MIT.",
)
NAVWARESET = Credit(
    "NavWareSet",
    "Brayan, Deng, Alves Neto, Okunevich, Krajnik, Bremond and Yan",
    "CC0 1.0 or CC BY",
    True,
    "Not beside its files: https://github.com/anr-navware/NavWareSet-Quant, which holds them, "
    "states none. CC0 1.0 is the LICENSE of its site's repository, "
    "https://github.com/anr-navware/NavWareSet. Third parties report CC BY on its data portal, "
    "https://search-data.ubfc.fr/FR-13002091000019-2025-05-22.",
)
