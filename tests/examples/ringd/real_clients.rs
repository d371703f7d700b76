//! Redis's own clients, unchanged.

use super::ringd;
use std::process::Command;

fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs redis-cli and redis-benchmark"]
fn the_command_line_tools_work() {
    let (server, ..) = ringd(&[]);
    let port = server.address.port().to_string();
    let run = |program, args: &str| {
        output(Command::new(program).args(["-p", &port]).args(args.split(' ')))
    };
    run("redis-benchmark", "-q -n 3200 -P 32 -t ping,rpush,lpush,lpop");
    assert_eq!(run("redis-cli", "llen mylist"), "3200\n");
    assert_eq!(run("redis-cli", "--scan --pattern my*"), "mylist\n");
    assert_eq!(run("redis-cli", "-3 --no-raw lpop none"), "(nil)\n");
}

#[test]
#[ignore = "needs Debian's python3-redis"]
fn pythons_package_works() {
    let (server, ..) = ringd(&[]);
    let script = "
import redis, sys
r = redis.Redis(host='127.0.0.1', port=int(sys.argv[1]), client_name='test')
batch = r.pipeline()
for n in range(10_000):
    batch.rpush('jobs', n)
print(r.ping(), batch.execute()[-1], r.blpop('jobs', 1), r.brpop('none', 0.01), r.lpop('jobs', 2))
print(list(r.scan_iter('j*')), r.info()['db0']['keys'], r.execute_command('RNGET', 'jobs'))
";
    let printed = output(Command::new("/usr/bin/python3").args([
        "-c",
        script,
        &server.address.port().to_string(),
    ]));
    assert_eq!(printed, "True 10000 (b'jobs', b'0') None [b'1', b'2']\n[b'jobs'] 1 b'3'\n");
}
