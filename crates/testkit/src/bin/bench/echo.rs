//! Predicted echo over a link of 150 ms, against mosh on the same keys.

use std::net::UdpSocket;
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use janus_protocol::Size;
use janus_screen::Screen;
use janus_testkit::{AGENTS, LinkShape, Random, World};

use crate::terminal::Terminal;

const ROUND_TRIP: Duration = Duration::from_millis(150);
const AT_ONCE: Duration = Duration::from_millis(16);
/// A typist looks at the result of a command for this long.
const READING: Duration = Duration::from_millis(700);
/// A `<` is a Backspace.
const COMMANDS: &str = "git status --short\rgit log --oneline | head -n 3\rls -la\recho $HOEM<<ME\r\
    grep -rn timeout . | wc -l\rgit diff --stat origin/main\rcat README.md\rfind . -name '*.rs' -newer README.md\r";
const PROSE: &str = "Please look at the failing test in the billing module, and find out why teh<<he total is \
    off by one cent. Keep the public interface as it is, and add a test for it.";

/// Returns the share of keys that showed at once, and of those that were taken back, in percent.
fn type_out(mut terminal: Terminal, keys: &str) -> [f64; 2] {
    let mut screen = Screen::new(Size::new(120, 40), 0);
    // The program is ready once it has drawn something and fallen silent.
    let limit = Instant::now() + Duration::from_secs(20);
    while Instant::now() < limit {
        match terminal.read_until(Instant::now() + Duration::from_secs(3)) {
            Some(output) => terminal.press(&String::from_utf8_lossy(&screen.feed(&output).replies)),
            None if !screen.text().is_empty() => break,
            None => {}
        }
    }
    let (mut random, mut line, mut quick, mut wrong) = (Random::new(1), String::new(), 0, 0);
    for key in keys.chars() {
        match key {
            '<' => drop(line.pop()),
            '\r' => line.clear(),
            _ => line.push(key),
        }
        let is_shown = |screen: &Screen| {
            let cursor = screen.cursor();
            let text = format!(
                "{:1$}",
                screen.row(cursor.row).before(cursor.column).text(),
                cursor.column
            );
            !line.is_empty() && text.ends_with(&line[line.len().saturating_sub(3)..])
        };
        let (start, mut shown, mut is_taken_back) = (Instant::now(), None, false);
        let pause = if key == '\r' { READING } else { random.milliseconds(70..210) };
        terminal.press(&key.to_string().replace('<', "\x7f"));
        while let Some(output) = terminal.read_until(start + pause) {
            screen.feed(&output);
            if !screen.is_mid_frame() {
                shown = shown.or(is_shown(&screen).then(|| start.elapsed()));
                is_taken_back |= shown.is_some_and(|time| time <= AT_ONCE) && !is_shown(&screen);
            }
        }
        quick += u32::from(shown.is_some_and(|time| time <= AT_ONCE));
        wrong += u32::from(is_taken_back);
    }
    [quick, wrong].map(|count| f64::from(count) * 100.0 / keys.len() as f64)
}

/// Passes datagrams on, half a round trip late, until none has come for a while.
fn delay(
    from: &UdpSocket,
    send: impl Fn(&[u8]) + Send,
    mut note: impl FnMut(std::net::SocketAddr),
) {
    from.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    thread::scope(|scope| {
        let (queue, queued) = mpsc::channel::<(Instant, Vec<u8>)>();
        scope.spawn(move || {
            for (due, datagram) in queued {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                send(&datagram);
            }
        });
        let mut buffer = [0; 2048];
        while let Ok((length, sender)) = from.recv_from(&mut buffer) {
            note(sender);
            queue.send((Instant::now() + ROUND_TRIP / 2, buffer[..length].into())).unwrap();
        }
    });
}

fn through_mosh(world: &World, program: &str, keys: &str) -> [f64; 2] {
    let start = format!(
        "LANG=C.UTF-8 TERM=xterm-256color mosh-server new -i 127.0.0.1 -c 256 -- sh -c 'cd proj; exec {program}' 2>/dev/null"
    );
    let greeting = world.laptop.sh(&start);
    let [.., port, key] = greeting.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("{greeting}")
    };
    let [near, far] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    far.connect(format!("127.0.0.1:{port}")).unwrap();
    let (client, relay) = (OnceLock::new(), near.local_addr().unwrap().port().to_string());
    thread::scope(|scope| {
        scope
            .spawn(|| delay(&near, |bytes| drop(far.send(bytes)), |sender| _ = client.set(sender)));
        scope.spawn(|| delay(&far, |bytes| drop(near.send_to(bytes, client.wait())), drop));
        let words =
            ["env", "LANG=C.UTF-8", &format!("MOSH_KEY={key}"), "mosh-client", "127.0.0.1", &relay];
        let shares = type_out(Terminal::open(&world.laptop, &words), keys);
        world.signal(&world.laptop, "mosh-server", janus_testkit::processes::Signal::KILL);
        shares
    })
}

pub fn run(filter: &str) {
    println!(
        "| Percent of keys | Janus, within 16 ms | Taken back | mosh, within 16 ms | Taken back |\n|---|---|---|---|---|"
    );
    for program in ["bash"].into_iter().chain(AGENTS).filter(|name| name.contains(filter)) {
        let mut world = World::remote();
        let _model = (program != "bash").then(|| world.use_agent(program));
        let (launch, keys) = match program {
            "bash" => ("agent a".into(), COMMANDS),
            _ => (format!("harness {program} as a"), PROSE),
        };
        world.throttle(LinkShape::default());
        world.open(&format!("{launch} on devbox"));
        world.throttle(LinkShape { round_trip: ROUND_TRIP, ..LinkShape::default() });
        let [[quick, wrong], [mosh_quick, mosh_wrong]] = thread::scope(|scope| {
            let mosh = scope.spawn(|| through_mosh(&world, program, keys));
            [
                type_out(Terminal::open(&world.laptop, &["janus", "attach", "a"]), keys),
                mosh.join().unwrap(),
            ]
        });
        println!("| {program} | {quick:.0} | {wrong:.1} | {mosh_quick:.0} | {mosh_wrong:.1} |");
    }
}
