from pipserver.imports.importing import import_files
from pipserver.imports.submission import Options, Upload
from tests.support.scenarios import SAM


def import_rows(case, rows):
    lines = ["datum,analyst,repeat,hypothesis,versus,lr", *(",".join(map(str, row)) for row in rows)]
    return import_files(case.db, SAM, [Upload("test.csv", "\n".join(lines).encode())], Options(case.now.name))
