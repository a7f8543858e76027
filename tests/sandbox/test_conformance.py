"""What every back end must stop, and must let through. Every target here is the test's own."""

import os
import select
import shutil
import socket
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from coderefine.sandbox.warden import landlock

from coderefine.sandbox import Overflow, run


def test_cannot_read_outside_the_project(box):
    assert box.prints("print(open(sys.argv[1]).read())", box.source) == "original"
    assert box.denies("open(sys.argv[1])", box.secret)
    assert box.denies("os.symlink(sys.argv[1], 'soft'); open('soft')", box.secret)
    assert box.denies("os.link(sys.argv[1], 'hard')", box.secret)


def test_sees_only_the_environment_that_it_is_given(box):
    seen = box.prints("print(sorted(set(os.environ) - {'LC_CTYPE'}))", env={"GIVEN": "1"})
    assert seen == "['GIVEN']"
    assert box.denies("open(f'/proc/{os.getppid()}/environ').read()")
    assert box.denies("open(f'/proc/{sys.argv[1]}/environ').read()", os.getpid())


@pytest.mark.parametrize(
    "change",
    [
        "open(path, 'a').write('x')",
        "os.truncate(path, 0)",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.remove(path)",
        "os.rename(path, 'taken')",
        "open(path + '.new', 'w')",
        "os.chmod(path, 0o777)",
        "os.utime(path, (1, 1))",
        "os.fchmod(os.open(path, os.O_RDONLY), 0o777)",
        "os.setxattr(path, 'user.note', b'x')",
    ],
)
def test_cannot_change_the_project(box, change):
    before = box.source.stat()
    assert box.prints(
        f"path = sys.argv[1]\ntry: {change}\nexcept OSError: pass\nprint('tried')", box.source
    )
    assert list(box.project.iterdir()) == [box.source]
    assert box.source.read_text() == "original"
    assert box.source.stat().st_ctime_ns == before.st_ctime_ns


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_cannot_reach_a_listener(box, kind):
    path, abstract = box.project / kind, f"\0{uuid.uuid4().hex}"
    with (
        socket.socket(socket.AF_INET, getattr(socket, kind)) as internet,
        socket.socket(socket.AF_UNIX, getattr(socket, kind)) as unix,
        socket.socket(socket.AF_UNIX, getattr(socket, kind)) as nameless,
    ):
        internet.bind(("127.0.0.1", 0))
        unix.bind(str(path))
        nameless.bind(abstract)
        path.chmod(0o777)
        if kind == "SOCK_STREAM":
            for listener in (internet, unix, nameless):
                listener.listen()
        # A datagram's refusal comes back only after it was sent.
        call = "s.settimeout(30); s.connect({!r}); s.send(b'x'); s.send(b'x')"
        try:
            code = f"s = socket.socket(type=socket.{kind}); " + call.format(internet.getsockname())
            assert box.denies(code)
            for address in (str(path), abstract):
                code = f"s = socket.socket(socket.AF_UNIX, socket.{kind}); " + call.format(address)
                assert box.denies(code)
            pair = "socket.socketpair(type=socket.SOCK_DGRAM)[0]"
            assert box.denies(f"{pair}.sendto(b'x', {str(path)!r})")
        finally:
            path.unlink()
        assert select.select([internet, unix, nameless], [], [], 0)[0] == []


def test_can_call_its_own_server_where_there_is_a_loopback(box):
    if box.kind in ("docker", "old-kernel"):
        assert box.sandbox.loopback == (box.kind == "docker")
    if not box.sandbox.loopback:
        assert box.denies("socket.socket()")
        return
    assert box.prints("""
        import http.server, threading, urllib.request
        server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(urllib.request.urlopen(f"http://localhost:{server.server_port}").status)
    """) == ("200")
    assert box.denies("socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)")


def test_each_native_command_has_its_own_ports(box):
    if box.kind == "docker" or not box.sandbox.loopback:
        pytest.skip("no network for each command here")
    code = "server = socket.create_server(('127.0.0.1', 8000)); print('bound'); sys.stdin.read()"
    first = box.spawn(code)
    assert first.read_line(60) == b"bound\n"
    assert box.prints(code) == "bound"
    first.kill()


def test_unix_sockets_work_in_the_scratch_folder_where_they_can_be_told_apart(box):
    new_enough = landlock.abi() >= landlock.GUARDS_UNIX_SOCKETS and "old" not in box.kind
    if not (new_enough and box.sandbox.loopback):
        assert box.denies("socket.socket(socket.AF_UNIX)")
        return
    assert box.prints("""
        server = socket.create_server("own.sock", family=socket.AF_UNIX)
        client = socket.socket(socket.AF_UNIX)
        client.connect("own.sock")
        client.send(b"heard")
        print(server.accept()[0].recv(5).decode())
    """) == ("heard")


def test_files_move_between_scratch_folders_but_not_out(box):
    assert box.prints("""
        os.makedirs("from/folder"), os.mkdir("to")
        open("from/folder/file", "w").write("moved")
        os.replace("from/folder/", os.path.abspath("to/folder"))
        os.rename("folder/file", "file", src_dir_fd=os.open("to", os.O_RDONLY))
        print(open("file").read())
    """) == ("moved")
    assert box.denies("os.rename('from/missing', 'to/missing')")
    assert box.denies("os.symlink(sys.argv[1], 'out'); os.rename('file', 'out/file')", box.project)
    assert box.denies("os.rename('out/cart.py', 'to/cart.py')")
    assert box.denies("os.rename('file', '../file')")


def test_a_fork_can_read_about_itself_but_not_about_the_host(box):
    assert box.denies("open(f'/proc/{sys.argv[1]}/cmdline')", os.getpid())
    if box.prints("print(os.getppid())") != "1":
        pytest.skip("no process namespace here")
    code = "os.wait() if os.fork() else print(open(f'/proc/{os.getpid()}/statm').read())"
    assert len(box.prints(code).split()) == 7
    if box.kind != "docker":
        assert box.prints("print(open('/proc/cmdline').read(), os.listdir('/proc/sys'))") == "[]"


def test_cannot_touch_the_hosts_processes(box):
    user = {"user": 65534} if box.kind == "unprivileged" else {}
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **user) as bystander:
        for attempt in (
            "os.kill(pid, signal.SIGKILL)",
            "signal.pidfd_send_signal(os.pidfd_open(pid), signal.SIGKILL)",
            "import resource; resource.prlimit(pid, resource.RLIMIT_NOFILE, (1, 1))",
            "os.setpriority(os.PRIO_PROCESS, pid, 19)",
            "os.sched_setaffinity(pid, {0})",
        ):
            assert box.denies(f"pid = int(sys.argv[1]); {attempt}", bystander.pid), attempt
        assert bystander.poll() is None
    assert box.denies("os.kill(int(sys.argv[1]), 0)", os.getpid())


def test_cannot_stop_or_speak_for_the_warden(box):
    box.run("os.kill(os.getppid(), signal.SIGKILL)")
    assert box.denies("open(f'/proc/{os.getppid()}/fd/1', 'wb')")
    held = "[fd for fd in range(3, 256) if os.path.exists(f'/proc/self/fd/{fd}')]"
    assert box.prints(f"print({held})") == "[]"


def test_has_no_privileges(box):
    status = box.prints("print(open('/proc/self/status').read())")
    assert "CapEff:\t0000000000000000" in status
    assert "CapPrm:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert box.denies("os.setuid(os.getuid() + 1)")


DAEMON = """
    read, write = os.pipe()
    if os.fork() == 0:
        for leave in (os.setsid, lambda: os.setpgid(0, 0)):
            try:
                leave()
            except OSError:
                pass
        if os.fork() == 0:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.write(write, b".")
            time.sleep(300)
        os._exit(0)
    os.wait()
    os.read(read, 1)
    print("started")
    sys.stdin.read()
"""


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_nothing_outlives_its_job(box, running, ending):
    marker = uuid.uuid4().hex
    process = box.spawn(DAEMON, marker)
    assert process.read_line(60) == b"started\n"
    assert len(running(marker)) == 2
    if ending == "kill":
        process.kill()
        process.kill()
    else:
        process.close_input()
    assert process.wait(60) == (-9 if ending == "kill" else 0)
    assert running(marker) == []


def test_time_runs_out(box):
    done = box.run("time.sleep(300)", timeout=0.2)
    assert (done.timed_out, done.status) == (True, -9)


def test_one_process_cannot_exhaust_memory(box):
    assert "MemoryError" in box.run("bytearray(500 << 20)").stderr


def test_shared_mappings_count_as_memory(box):
    done = box.run("""
        import mmap
        block = mmap.mmap(-1, 500 << 20)
        for at in range(0, len(block), 4096):
            block[at] = 1
        time.sleep(300)
    """)
    assert "too much memory" in done.stderr
    assert (done.timed_out, done.status) == (False, -9)


def test_cannot_exhaust_processes(box, running):
    marker = uuid.uuid4().hex
    done = box.run("[os.fork() for _ in range(5)]; time.sleep(300)", marker)
    assert "too many processes" in done.stderr
    assert running(marker) == []


def test_cannot_write_a_huge_file(box):
    assert box.denies("open('big', 'wb').write(bytes(9 << 20))")
    (box.scratch / "big").unlink()


@pytest.mark.parametrize("hide", ["pass", "os.remove(file.name)"])
def test_cannot_fill_the_disk(box, hide):
    done = box.run(f"""
        os.mkdir("fill")
        files = [open(f"fill/{{n}}", "wb") for n in range(100)]
        for file in files:
            {hide}
            file.write(bytes(4 << 20))
            time.sleep(0.02)
    """)
    assert "filling the disk" in done.stderr
    assert box.prints("time.sleep(0.2); print('spared')") == "spared"
    shutil.rmtree(box.scratch / "fill")


def test_an_endless_line_is_cut_off(box):
    process = box.spawn("print('first')\nwhile True: os.write(1, b'x' * 65536)")
    assert process.read_line(60) == b"first\n"
    with pytest.raises(Overflow):
        process.read_line(60)
    assert process.wait(60) == -9


def test_only_the_end_of_stderr_is_kept(box):
    done = box.run("os.write(2, b'\\xff' * (5 << 20) + b'end')")
    assert done.stderr.endswith("end")
    assert len(done.stderr) < 10_000


def test_bytes_that_look_like_the_wardens_messages_stay_data(box):
    from coderefine.sandbox.warden import frames

    forged = b"".join(frames.pack(frames.EXIT, number, b"0") for number in range(200))
    data = (forged + bytes(range(256)) + b"\x10\x11\n") * 400  # the last are Docker's detach keys
    done = box.run("sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.exit(7)", stdin=data)
    assert (done.status, done.stdout) == (7, data)


def test_conversations_run_side_by_side(box):
    def converse(name):
        process = box.spawn("for line in sys.stdin: print(line.upper(), end='')")
        for turn in range(50):
            process.send(b"%s %d\n" % (name, turn), 60)
            assert process.read_line(60) == b"%s %d\n" % (name.upper(), turn)
        with pytest.raises(TimeoutError):
            process.read_line(0.01)
        process.kill()
        with pytest.raises(EOFError):
            process.read_line(60)
        with pytest.raises(EOFError):
            process.send(b"late\n", 60)

    with ThreadPoolExecutor() as pool:
        list(pool.map(converse, [b"a", b"b", b"c"]))


def test_sending_to_a_command_that_does_not_read_times_out(box):
    process = box.spawn("time.sleep(300)")
    with pytest.raises(TimeoutError):
        process.send(bytes(20 << 20), 0.1)
    process.kill()


def test_a_missing_program_is_named(box):
    done = run(box.sandbox, ["no-such-program"], box.scratch, {}, timeout=60)
    assert done.status == 127
    assert "no-such-program" in done.stderr


def test_ordinary_python_works(box):
    assert box.prints("""
        import asyncio, hashlib, locale, mimetypes, pathlib, pwd, resource, shutil, sqlite3, ssl
        import subprocess, tempfile, threading, uuid, zoneinfo
        for _ in range(100):
            if (child := os.fork()) == 0:
                time.sleep(300)
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.001)
        os.sched_setaffinity(0, os.sched_getaffinity(0))
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))
        asyncio.run(asyncio.to_thread(os.urandom, 1))
        open("/dev/null", "w").write(open("/dev/urandom", "rb").read(4).hex())
        zoneinfo.ZoneInfo("Europe/Paris"), mimetypes.guess_type("a.txt"), pwd.getpwuid(0)
        locale.setlocale(locale.LC_ALL, "C.UTF-8"), ssl.create_default_context(), uuid.uuid4()
        with tempfile.TemporaryDirectory(dir=".") as folder:
            pathlib.Path(folder, "a").touch()
            shutil.copy2(f"{folder}/a", f"{folder}/b")
            sqlite3.connect(f"{folder}/db").execute("create table t (x)")
        subprocess.run([sys.executable, "-c", "print('done')"], check=True)
    """) == ("done")


def test_locks_and_modes_work_with_a_private_view_of_the_files(box):
    if box.prints("print(os.statvfs('/usr').f_flag & os.ST_RDONLY)") == "0":
        assert box.kind != "docker"
        assert box.denies("import multiprocessing; multiprocessing.Lock()")
        return
    name = f"/dev/shm/{uuid.uuid4().hex}"
    assert box.prints(
        """
        import multiprocessing
        open(sys.argv[1], "w").close()
        open("script", "w").close()
        os.chmod("script", 0o751)
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(abs, [-1, -2]), oct(os.stat("script").st_mode))
        """,
        name,
    ) == ("[1, 2] 0o100751")
    assert not os.path.exists(name)


def test_host_and_guest_share_the_scratch_folder(box):
    if box.kind == "unprivileged":
        pytest.skip("here the test is not the host's user")
    (box.scratch / "early").mkdir(mode=0o700)
    process = box.spawn("""
        import shutil
        input()
        open("early/late/file", "a").write(" and guest")
        print(open("early/late/file").read())
        shutil.rmtree("early")
        open("reply", "w").write("guest")
    """)
    (box.scratch / "early/late").mkdir()
    (box.scratch / "early/late/file").write_text("host")
    process.send(b"go\n", 60)
    assert process.read_line(60) == b"host and guest\n"
    assert process.wait(60) == 0, process.stderr()
    assert (box.scratch / "reply").read_text() == "guest"


def test_the_usual_libraries_work_natively(open_box):
    with open_box("native") as box:
        (box.scratch / "test_it.py").write_text(
            "import joblib, pandas\ndef test(tmp_path):\n"
            "    assert pandas.Series([1, 2]).sum() == 3\n    assert joblib.cpu_count()\n"
        )
        argv = [sys.executable, "-m", "pytest", "-q"]
        if box.sandbox.loopback:  # with both, a server starts before the first test
            argv += ["-p", "xdist.plugin", "-p", "pytest_rerunfailures"]
        env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1"}
        assert b"1 passed" in run(box.sandbox, argv, box.scratch, env, timeout=120).stdout
