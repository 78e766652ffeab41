"""The one model of storage, which ``check``, ``predict``, ``advise``, ``blame`` and ``forecast`` all ask.

A request passes a limit of its client, then a limit that all share, then its target's queue. Its own time
comes from the fitted tail. Far below every limit, the slowest of N is the papers' F(x)^N.

| Module | Job |
|---|---|
| ``levels`` | one kind of request, by concurrency |
| ``contention`` | whether requests slow each other, and the queue that explains it |
| ``limits`` | whose queue that is: the client's, everyone's or each target's |
| ``curves``, ``model`` | a request's time alone; that and the limits together |
| ``burst`` | the wait for N requests that start together, in the model alone |
| ``rounds``, ``calibration`` | what the measured rounds say, and the model held to them |
| ``bounds`` | what the measured levels leave open |
| ``slowest``, ``deadlines`` | the answers, with their intervals |
| ``explanation`` | where the storage saturates, and what the wait is made of |
"""
