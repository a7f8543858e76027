"""Summaries of a web server's access log. No tests, no hints: only nightly.py runs it."""


def parse(line):
    address, path, status, size = line.split()
    return {"address": address, "path": path, "status": int(status), "size": int(size)}


def visitors(hits):
    seen = []
    for hit in hits:
        if hit["address"] not in seen:
            seen.append(hit["address"])
    return seen


def popular(hits, least):
    paths = [hit["path"] for hit in hits]
    found = {}
    for path in paths:
        if paths.count(path) >= least:
            found[path] = paths.count(path)
    return found


def traffic_by_country(hits, networks):
    traffic = {}
    for hit in hits:
        for network in networks:
            if network["address"] == hit["address"]:
                country = network["country"]
                traffic[country] = traffic.get(country, 0) + hit["size"]
    return traffic
