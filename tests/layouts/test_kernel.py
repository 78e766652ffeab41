"""The scheduled probe, on a local disk that a stand-in lfs describes."""

import socket

import longpole
import pytest
from longpole._base.runs import Entry, Run, TargetScore
from longpole._features.kernels.catalogue import subject_of
from longpole._features.kernels.execution import execute
from longpole._features.kernels.request import Request
from longpole._features.monitor.config.resource import Resource
from longpole._features.monitor.config.scheduled_runs import ScheduledRun
from longpole._features.monitor.due import job_for
from longpole._features.probe.layouts.osts import OstChoice
from longpole._store import Store


def request_for(place, **parameters):
    return Request(kernel="probe", directory=str(place), parameters={"size": "4k", "rounds": 20} | parameters)


def test_runs_cover_all_osts_in_turn_and_return_to_one_that_looked_slow(site, place, tmp_path):
    store, request = Store(tmp_path / "store"), request_for(place)
    scheduled = ScheduledRun(request, subject_of(request), Resource(name="site"), 0)

    def next_request():
        return job_for(scheduled, store, "schedule").spec.request

    runs = [store.add(execute(next_request())) for _ in range(2)]
    assert {one.name for run in runs for one in run.targets} == set(map(str, range(8)))
    assert len(runs[0].targets) == 4
    store.add(Entry(Run("probe", "ok", (), scheduled.subject, targets=(TargetScore("6", 2, 2, 1e-300),))))
    assert (next_request().turn, next_request().recheck[0]) == (3, "6")


def test_every_share_of_many_osts_meets_every_server():
    shares = [OstChoice(most=64, turn=turn, recheck=(7,)).pick(range(250), None) for turn in range(4)]
    assert {index for share in shares for index in share} == set(range(250))
    assert all(len(share) <= 64 and 7 in share and len({i % 4 for i in share}) == 4 for share in shares)


def test_targets_have_the_sites_names_and_what_the_client_knows(site, place, out):
    site.configure(osts={12: "", 13: "", 14: "D"})
    for index, nid, pages in ((12, "10.0.0.2@o2ib", 1024), (13, "0@lo", 1024), (14, "10.0.0.3@o2ib", 16)):
        device = f"osc/testfs-OST{index:04x}-osc-ffff9e2a4c1b3000"
        site.show(device, ost_conn_uuid=nid, max_pages_per_rpc=pages)
    longpole.probe(place, out=out, osts="all", size="4k", rounds=30)
    named = {one.name: (one.label, one.server, one.notes) for one in longpole.blame(out).ranking}
    tunable = "max_pages_per_rpc is 16 on this client, and 1024 for most OSTs"
    assert named["14"] == ("testfs-OST000e", "oss3", ("marked degraded", "40% full", tunable))
    assert named["12"] == ("testfs-OST000c", "10.0.0.2@o2ib", ("40% full",))
    assert named["13"][1] == socket.gethostname().partition(".")[0]


def test_a_campaign_has_fixed_targets_and_every_size_cached_and_cold(site, place):
    run = execute(request_for(place, osts="5,2", size="4k..16k", cache="bypass,keep", rounds=4)).run
    assert run.subject.parameters == {
        "osts": "2,5",
        "size": "4KiB..16KiB",
        "cache": "bypass,keep",
        "rounds": "4",
    }
    assert sum(metric.name.endswith("median") for metric in run.metrics) == 2 * 3 * 2
    assert [one.name for one in run.targets] == ["2", "5"]


def test_the_question_of_cost_begins_no_new_series(place):
    assert subject_of(request_for(place, slowest_of=512, trace="/job")) == subject_of(request_for(place))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"osts": "3", "targets": "a"}, "Leave one out"),
        ({"targets": "a,,b"}, "is empty"),
        ({"osts": "some"}, "Write all"),
        ({"interval": "1h"}, "Raise --time-limit"),
    ],
)
def test_what_cannot_run_is_refused_beforehand(place, parameters, message):
    with pytest.raises(longpole.InputError, match=message):
        subject_of(request_for(place, **parameters))
