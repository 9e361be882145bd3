//! Clusters of three and more. M0 and M1 are the full repositories.

mod binding;
mod kills;
mod repositories;
mod rerouting;
mod workload;

use std::ops::Index;
use std::{fs, thread};

use checker::{Scratch, wait_until};
use client::{Connection, Queue};

use crate::fixture::*;

pub struct Cluster {
    members: Vec<Node>,
    ports: Vec<u16>,
}

impl Cluster {
    /// Returns once each member knows every other.
    pub fn of(size: usize) -> Self {
        let members: Vec<_> = thread::scope(|scope| {
            let starts: Vec<_> =
                (0..size).map(|index| scope.spawn(move || create(index))).collect();
            starts.into_iter().map(|start| start.join().unwrap()).collect()
        });
        let ports = members.iter().map(|member| member.listen().unwrap()).collect();
        let cluster = Self { members, ports };
        (0..size).for_each(|index| cluster.join(index));
        for index in 0..size {
            cluster.wait_for(index, "DISPLAY CLUSQMGR(*)", "CLUSQMGR(", size);
        }
        cluster
    }

    /// The last member hosts nothing, and knows that each of the others hosts Q.
    pub fn serving(size: usize, attributes: &str) -> Self {
        let cluster = Self::of(size);
        let hosts: Vec<_> = (0..size - 1).collect();
        cluster.share("Q", &hosts, attributes);
        cluster
    }

    /// Deletes a member, and makes another with its name, at a new port.
    pub fn recreate(&mut self, index: usize) {
        // A batch that is in doubt with the old one would stop its channel.
        (0..self.members.len()).for_each(|member| self.wait_for_queued(member, 0));
        self.members[index] = create(index);
        self.ports[index] = self[index].listen().unwrap();
        self.join(index);
    }

    pub fn join(&self, index: usize) {
        let channel = |index: usize, kind: &str| {
            let port = self.ports[index];
            format!(
                "DEFINE CHANNEL(TO.M{index}) CHLTYPE({kind}) CONNAME('127.0.0.1({port})') \
                 CLUSTER(C) SHORTTMR(1) SHORTRTY(999)\n"
            )
        };
        let repos = if index < 2 { "ALTER QMGR REPOS(C)\n" } else { "" };
        let (own, repository) = (channel(index, "CLUSRCVR"), channel((index + 1) % 2, "CLUSSDR"));
        self[index].script(&format!("{repos}{own}{repository}"));
    }

    /// Defines a cluster queue on each of `hosts`, and waits until the last member knows them all.
    pub fn share(&self, queue: &str, hosts: &[usize], attributes: &str) {
        for &host in hosts {
            self[host].script(&format!("DEFINE QLOCAL({queue}) CLUSTER(C) {attributes}"));
        }
        self.learn(queue, hosts.len());
    }

    pub fn learn(&self, name: &str, instances: usize) {
        let _ = self.app().connect().unwrap().open(name, OpenOptions::INQUIRE);
        self.wait_for(self.last(), &format!("DISPLAY QCLUSTER({name})"), "QUEUE(", instances);
    }

    pub fn last(&self) -> usize {
        self.members.len() - 1
    }

    /// Where the applications run.
    pub fn app(&self) -> &Node {
        &self[self.last()]
    }

    /// Until a member's response to `command` has `text` so many times.
    #[track_caller]
    pub fn wait_for(&self, index: usize, command: &str, text: &str, times: usize) {
        let mut shown = String::new();
        let waited = wait_until("a display", || {
            shown = self[index].ask(command);
            (shown.matches(text).count() == times).then_some(())
        });
        assert!(waited.is_ok(), "M{index}: {command} never had {times} of {text}:\n{shown}");
    }

    /// Of the applications' sender to a member.
    #[track_caller]
    pub fn wait_for_status(&self, host: usize, status: &str) {
        self.wait_for(self.last(), &format!("DISPLAY CLUSQMGR(M{host}) STATUS"), status, 1);
    }

    pub fn open(&self, name: &str, binding: OpenOptions) -> Result<Putter, Error> {
        let mut connection = self.app().connect()?;
        let queue = connection.open_with(&opening(name, OpenOptions::OUTPUT | binding))?.queue;
        Ok(Putter { connection, queue })
    }

    /// Where so many puts on one new handle go.
    #[track_caller]
    pub fn spread(&self, name: &str, binding: OpenOptions, count: usize) -> String {
        let mut putter = self.open(name, binding).unwrap();
        let mut chosen: Vec<_> = (0..count).map(|_| putter.put("")).collect();
        chosen.sort();
        chosen.join(" ")
    }

    /// Waits for so many messages on a member, and checks that it has no more.
    #[track_caller]
    pub fn take(&self, host: usize, queue: &str, count: usize) -> Vec<String> {
        let mut connection = self[host].connect().unwrap();
        let handle = connection.open(queue, OpenOptions::INPUT_SHARED).unwrap();
        let get = Get::new(GetOptions::SYNCPOINT).wait(PATIENCE);
        let taken = (0..count).map(|_| connection.get(handle, &get).unwrap().data);
        let texts = taken.map(|data| String::from_utf8(data).unwrap()).collect();
        connection.commit().unwrap();
        assert_eq!(self[host].depth(queue), 0, "M{host} has more than {texts:?}");
        texts
    }

    /// Until the applications' member has sent all but so many messages.
    #[track_caller]
    pub fn wait_for_backlog(&self, count: usize) {
        self.wait_for_queued(self.last(), count);
    }

    #[track_caller]
    fn wait_for_queued(&self, index: usize, count: usize) {
        let command = "DISPLAY QSTATUS(SYSTEM.CLUSTER.TRANSMIT.QUEUE) CURDEPTH UNCOM";
        let expected = [format!("CURDEPTH({count})"), "UNCOM(NO)".to_owned()];
        let mut shown = String::new();
        let waited = wait_until("the backlog", || {
            shown = self[index].ask(command);
            expected.iter().all(|text| shown.contains(text)).then_some(())
        });
        assert!(waited.is_ok(), "the backlog never was {count}:\n{shown}");
    }

    /// The next process of that member to reach the point dies there.
    pub fn arm(&self, index: usize, point: &str) {
        fs::write(self[index].home().join("faults").join(point), "").unwrap();
    }

    #[track_caller]
    pub fn wait_for_fault(&self, index: usize, point: &str) {
        let file = self[index].home().join("faults").join(point);
        wait_until(point, || (!file.exists()).then_some(())).unwrap();
    }
}

impl Index<usize> for Cluster {
    type Output = Node;

    fn index(&self, index: usize) -> &Node {
        &self.members[index]
    }
}

fn create(index: usize) -> Node {
    let mut scratch = Scratch::named(&format!("M{index}"), executables()).unwrap();
    let faults = scratch.home().join("faults");
    fs::create_dir(&faults).unwrap();
    scratch.set_variable("PAIRMQ_FAULTS", faults);
    Node::start_with(scratch, "")
}

pub struct Putter {
    pub connection: Connection,
    pub queue: Queue,
}

impl Putter {
    /// Puts a persistent message, and says which member was chosen.
    #[track_caller]
    pub fn put(&mut self, text: &str) -> String {
        self.try_put(persistent(), text).unwrap()
    }

    /// The message at `number` in a group of `size`.
    #[track_caller]
    pub fn put_in_group(&mut self, group: u8, number: i32, size: i32) -> String {
        let descriptor = MessageDescriptor {
            group_id: Id([group; 24]),
            msg_seq_number: number,
            msg_flags: if number == size {
                mq::MQMF_LAST_MSG_IN_GROUP
            } else {
                mq::MQMF_MSG_IN_GROUP
            },
            ..persistent()
        };
        self.try_put(descriptor, &format!("{group}.{number}")).unwrap()
    }

    pub fn try_put(
        &mut self,
        mut descriptor: MessageDescriptor,
        text: &str,
    ) -> Result<String, Error> {
        let put = Put::new(PutOptions::NONE);
        let placed =
            self.connection.put_with(self.queue, &mut descriptor, &put, text.as_bytes())?;
        Ok(placed.resolved_queue_manager.to_string())
    }
}

pub fn reason<T>(result: Result<T, Error>) -> i32 {
    result.err().map_or(0, |error| error.reason().0)
}

pub fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

pub const AS_DEFINED: OpenOptions = OpenOptions::NONE;
pub const ON_OPEN: OpenOptions = OpenOptions::BIND_ON_OPEN;
pub const NOT_FIXED: OpenOptions = OpenOptions::BIND_NOT_FIXED;
pub const ON_GROUP: OpenOptions = OpenOptions::BIND_ON_GROUP;
