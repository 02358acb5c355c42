import os
import tempfile
import warnings

with tempfile.TemporaryDirectory() as folder:
    with os.scandir(folder) as scan:
        # More than one read gives.
        names = {f"{number:0200}" for number in range(170)}
        for name in names:
            os.mkdir(os.path.join(folder, name))
        print({entry.name for entry in scan if entry.is_dir()} == names == set(os.listdir(folder)))

    with warnings.catch_warnings(record=True, action="always") as caught:
        list(os.scandir(folder))
        scan = os.scandir(folder)
        next(scan)
        scan.close()
        print(list(scan), len(caught))
        scan = os.scandir(folder)
        next(scan)
        del scan
    print([(it.category.__name__, str(it.message)[:25]) for it in caught])

    removed = os.path.join(folder, names.pop())
    scan = os.scandir(removed)
    os.rmdir(removed)
    print(list(scan))
