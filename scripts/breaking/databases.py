"""Throwaway databases of either kind, by their URLs."""

import itertools
import shutil

from sqlalchemy import make_url


class Files:
    def __init__(self, folder):
        self.folder, self.numbers = folder, itertools.count()

    def empty(self):
        return f"sqlite:///{self.folder}/{next(self.numbers)}.db"

    def copy_of(self, url):
        shutil.copy(make_url(url).database, make_url(copy := self.empty()).database)
        return copy


class InCluster:
    def __init__(self, cluster):
        self.cluster = cluster

    def empty(self):
        return self.cluster.url(self.cluster.create())

    def copy_of(self, url):
        return self.cluster.url(self.cluster.create(template=make_url(url).database))
