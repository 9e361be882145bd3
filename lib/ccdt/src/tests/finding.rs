use std::fs;

use fastrand::Rng;
use mqi::Reason;
use tempfile::TempDir;

use super::channel;
use crate::{Affinity, Channel, Environment, Failure, Finder, Given, order, table};

struct Files(TempDir);

impl Files {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, text: &str) -> String {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path.display().to_string()
    }

    fn environment(&self) -> Environment {
        Environment::default().with("PAIRMQ_HOME", self.0.path().display().to_string())
    }

    fn finder(&self, name: &str, channels: &[Channel]) -> Finder {
        self.write(table::DEFAULT_NAME, &table::write(channels));
        Finder::new(self.environment(), name, Given::default()).unwrap()
    }
}

fn names(finder: &Finder) -> Vec<String> {
    finder.candidates().unwrap().into_iter().map(|channel| channel.name).collect()
}

fn failure(environment: Environment, given: Given) -> Failure {
    Finder::new(environment, "QM1", given).and_then(|finder| finder.candidates()).unwrap_err()
}

#[test]
fn each_source_hides_those_after_it() {
    let files = Files::new();
    let table = |path, name| files.write(path, &table::write([&channel(name, "QM1", 1, 0)]));
    let folder = |name| files.0.path().join(name).display().to_string();
    let (mut environment, mut given) = (files.environment(), Given::default());
    let found = |environment: &Environment, given: &Given| {
        names(&Finder::new(environment.clone(), "QM1", given.clone()).unwrap()).concat()
    };
    assert!(!Finder::new(environment.clone(), "QM1", given.clone()).unwrap().is_configured());
    table("AMQCLCHL.TAB", "DEFAULT");
    assert_eq!(found(&environment, &given), "DEFAULT");
    table("ini/t.json", "INI.TABLE");
    let ini = format!(
        "\u{feff}CHANNELS:\nChannelDefinitionDirectory={}\nChannelDefinitionFile=t.json",
        folder("ini")
    );
    files.write("mqclient.ini", &ini);
    assert_eq!(found(&environment, &given), "INI.TABLE");
    table("lib/u.json", "MQCHLLIB");
    environment = environment.with("MQCHLLIB", folder("lib")).with("MQCHLTAB", "u.json");
    assert_eq!(found(&environment, &given), "MQCHLLIB");
    environment = environment.with("MQCCDTURL", format!("file://{}", table("url", "MQCCDTURL")));
    assert_eq!(found(&environment, &given), "MQCCDTURL");
    let named = files.write("other.ini", "Channels:\nServerConnectionParms=INI/TCP/localhost");
    environment = environment.with("MQCLNTCF", named);
    assert_eq!(found(&environment, &given), "INI");
    environment = environment.with("MQSERVER", "MQSERVER/TCP/localhost");
    assert_eq!(found(&environment, &given), "MQSERVER");
    given.table_url = Some(table("given", "MQCNO"));
    assert_eq!(found(&environment, &given), "MQCNO");
    given.channel = Some(channel("MQCD", "", 1, 0));
    assert_eq!(found(&environment, &given), "MQCD");
}

#[test]
fn a_name_picks_only_the_entries_that_have_it() {
    let files = Files::new();
    let table = [("B", "G"), ("A", "G"), ("BLANK", ""), ("OTHER", "GX")];
    let table = table.map(|(name, group)| channel(name, group, 1, 0));
    for (name, wanted, is_group) in
        [("*G", "A B", true), ("G", "A B", false), ("", "BLANK", true), ("*", "BLANK", true)]
    {
        let finder = files.finder(name, &table);
        assert_eq!((names(&finder).join(" ").as_str(), finder.is_group()), (wanted, is_group));
    }
    for name in ["A", "*G*", "g"] {
        let failure = files.finder(name, &table).candidates().unwrap_err();
        assert_eq!(failure.reason, Reason::Q_MGR_NAME_ERROR);
    }
}

#[test]
fn a_selection_tells_apart_entries_of_one_name() {
    let files = Files::new();
    files
        .finder("*G", &[channel("A", "G", 1, 1), channel("A", "G", 2, 1), channel("B", "G", 3, 0)]);
    for (selected, ports) in
        [("A", &[1, 2][..]), ("A/TCP/localhost(2)", &[2]), ("B/TCP/moved(2)", &[3])]
    {
        let given = Given { selected_channel: Some(selected.into()), ..Given::default() };
        let found = Finder::new(files.environment(), "*G", given).unwrap().candidates().unwrap();
        assert_eq!(found.iter().map(|it| it.addresses[0].port).collect::<Vec<_>>(), ports);
    }
}

#[test]
fn weights_share_out_first_place_after_those_of_no_weight() {
    let members = [("LIGHT", 10), ("Z", 0), ("HEAVY", 30), ("Y", 0)];
    let members = members.map(|(name, weight)| channel(name, "G", 1, weight));
    let mut random = Rng::with_seed(1);
    let lists: Vec<_> = (0..4000).map(|_| order::draw(members.to_vec(), &mut random)).collect();
    assert!(lists.iter().all(|it| it.len() == 4 && it[0].name == "Y" && it[1].name == "Z"));
    let heavy = lists.iter().filter(|list| list[2].name == "HEAVY").count();
    assert!((2850..3150).contains(&heavy), "{heavy}");
}

#[test]
fn a_process_keeps_its_list_until_a_failure_or_a_new_table() {
    let files = Files::new();
    let mut table: Vec<_> = (1..=20).map(|at| channel(&format!("C{at}"), "G", at, 5)).collect();
    let first = files.finder("*G", &table).candidates().unwrap();
    let finder = files.finder("*G", &table);
    assert_eq!(finder.candidates().unwrap(), first);
    assert_ne!(finder.candidates_afresh().unwrap(), first);

    finder.note_failure(&first[0]);
    assert_eq!(finder.candidates().unwrap(), [&first[1..], &first[..1]].concat());

    table.push(channel("FIRST", "G", 1, 0));
    files.finder("*G", &table);
    finder.note_failure(&table[20]);
    assert_eq!(finder.candidates().unwrap(), [&table[20..], &first].concat());

    table.iter_mut().for_each(|channel| channel.affinity = Affinity::None);
    files.finder("*G", &table);
    assert_ne!(names(&finder), names(&finder));
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let files = Files::new();
    let with_table = |text: &str| files.environment().with("MQCCDTURL", files.write("t", text));
    let secure = table::write([&Channel { cipher: "ANY".into(), ..channel("A", "QM1", 1, 0) }]);
    let refuses = |environment, reason, cause| {
        let failure = failure(environment, Given::default());
        assert!(failure.reason == reason && failure.cause.contains(cause), "{failure}");
    };
    let exit = secure.replace("\"name\"", r#""exits": {"send": [{"name": "x"}]}, "name""#);
    refuses(with_table(&exit), Reason::CLIENT_EXIT_LOAD_ERROR, "has an exit");
    refuses(with_table("AMQR"), Reason::CLIENT_CONN_ERROR, "binary");
    let fips = with_table(&secure).with("MQSSLFIPS", "YES");
    refuses(fips, Reason::SSL_INITIALIZATION_ERROR, "MQSSLFIPS");
    let with = |name, value| files.environment().with(name, value);
    refuses(with("MQCCDTURL", "http://localhost/t"), Reason::CCDT_URL_ERROR, "not supported");
    refuses(with("MQCHLTAB", "absent"), Reason::Q_MGR_NAME_ERROR, "absent");
    refuses(with("MQSERVER", "A/TCP/host:1"), Reason::Q_MGR_NAME_ERROR, "MQSERVER");
    refuses(files.environment(), Reason::Q_MGR_NAME_ERROR, "no client channel");
}

#[test]
fn an_unknown_key_is_logged_once() {
    let files = Files::new();
    let text = table::write([&channel("A", "QM1", 1, 0)]).replace("general", "genral");
    files.write(table::DEFAULT_NAME, &text);
    let finder = Finder::new(files.environment(), "QM1", Given::default()).unwrap();
    assert_eq!([names(&finder), names(&finder)], [["A"], ["A"]]);
    let log = fs::read_to_string(files.0.path().join("client-errors.log")).unwrap();
    assert_eq!(log.matches("genral").count(), 1, "{log}");
}
