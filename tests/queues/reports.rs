//! Reports of arrival, delivery and expiry, which go to the queue REPORTS.

use crate::fixture::*;

fn with_reports() -> (Manager, Application, Application) {
    let manager = Manager::with_queue("");
    manager.run_mqsc("DEFINE QLOCAL(REPORTS)");
    let (application, reports) = (manager.application(), manager.using("REPORTS"));
    (manager, application, reports)
}

pub fn asking(report: i32, descriptor: MessageDescriptor) -> MessageDescriptor {
    MessageDescriptor { report, reply_to_q: Text::truncating("REPORTS"), ..descriptor }
}

fn feedbacks(reports: &mut Application) -> Vec<i32> {
    let next =
        || reports.get(GetOptions::NONE).inspect_err(|it| assert_eq!(it.reason().0, 2033)).ok();
    std::iter::from_fn(next).map(|report| report.descriptor.feedback).collect()
}

#[test]
fn a_report_has_as_much_data_as_was_asked_for() {
    let (_manager, mut application, mut reports) = with_reports();
    let data = noise(0, 300);
    for descriptor in either_persistence() {
        for (options, bytes) in [
            (mq::MQRO_COA | mq::MQRO_COD, 0),
            (mq::MQRO_COA_WITH_DATA | mq::MQRO_COD_WITH_DATA, 100),
            (mq::MQRO_COA_WITH_FULL_DATA | mq::MQRO_COD_WITH_FULL_DATA, 300),
        ] {
            let msg_id = application.put(asking(options, descriptor), &data);
            let arrival = reports.get(GetOptions::NONE).unwrap();
            application.get(GetOptions::BROWSE_FIRST).unwrap();
            assert_eq!(reason(application.get_with(Get::default().buffer_length(1))), 2080);
            assert_eq!(reports.drain(), NOTHING);
            assert_eq!(application.get(GetOptions::NONE).unwrap().data, data);
            let delivery = reports.get(GetOptions::NONE).unwrap();
            for (report, feedback) in [(arrival, mq::MQFB_COA), (delivery, mq::MQFB_COD)] {
                let got = report.descriptor;
                assert_eq!(
                    (got.msg_type, got.feedback, got.report),
                    (mq::MQMT_REPORT, feedback, 0)
                );
                assert_eq!((got.correl_id, got.persistence), (msg_id, descriptor.persistence));
                assert_eq!((&report.data[..], got.original_length), (&data[..bytes], 300));
                assert_ne!(got.msg_id, msg_id);
            }
        }
    }
}

#[test]
fn a_report_can_pass_on_identifiers_and_keeps_properties_with_its_data() {
    let (_manager, mut application, mut reports) = with_reports();
    let options = mq::MQRO_COA_WITH_DATA | mq::MQRO_PASS_MSG_ID | mq::MQRO_PASS_CORREL_ID;
    let original = MessageDescriptor { msg_id: id(1), correl_id: id(2), ..persistent() };
    application.put_properties(asking(options, original), &colour("red"), [b'x'; 300]);
    let report =
        reports.get_with(Get::default().with_handle().msg_id(id(1)).correl_id(id(2))).unwrap();
    assert_eq!((report.properties, report.data), (colour("red"), vec![b'x'; 100]));
}

#[test]
fn a_report_shares_the_fate_of_its_unit_of_work() {
    let (_manager, mut application, mut reports) = with_reports();
    for descriptor in either_persistence().map(|it| asking(mq::MQRO_COA | mq::MQRO_COD, it)) {
        application.put_in_unit(descriptor, "backed out");
        application.backout();
        application.put_in_unit(descriptor, "committed");
        assert_eq!(feedbacks(&mut reports), [0; 0]);
        application.commit();
        assert_eq!(feedbacks(&mut reports), [mq::MQFB_COA]);

        application.get(GetOptions::SYNCPOINT).unwrap();
        application.backout();
        application.get(GetOptions::SYNCPOINT).unwrap();
        assert_eq!(feedbacks(&mut reports), [0; 0]);
        application.commit();
        assert_eq!(feedbacks(&mut reports), [mq::MQFB_COD]);
    }
}

#[test]
fn persistent_reports_and_the_wish_for_them_outlive_a_restart() {
    let (manager, mut application, _) = with_reports();
    let descriptor = asking(mq::MQRO_COA_WITH_DATA | mq::MQRO_COD_WITH_DATA, persistent());
    application.put(descriptor, "a");
    application.put_in_unit(descriptor, "b");
    application.put_in_unit(descriptor, "c");
    application.get(GetOptions::NONE).unwrap();
    application.commit();
    application.get(GetOptions::SYNCPOINT).unwrap();
    application.commit();
    application.get(GetOptions::SYNCPOINT).unwrap();

    manager.restart();
    assert_eq!(manager.application().drain(), ["c"]);
    manager.restart();
    assert_eq!(manager.using("REPORTS").drain(), ["a", "b", "c", "a", "b", "c"]);
}

#[test]
fn an_expiry_is_reported_even_when_the_body_is_only_on_disk() {
    let (manager, mut application, mut reports) = with_reports();
    let (data, wait) = (noise(0, 300), Get::default().wait(PATIENCE));
    let brief =
        |expiry, it| asking(mq::MQRO_EXPIRATION_WITH_DATA, MessageDescriptor { expiry, ..it });
    let check = |report: Message, msg_id| {
        let MessageDescriptor { feedback, correl_id, expiry, .. } = report.descriptor;
        assert_eq!((feedback, correl_id, expiry), (mq::MQFB_EXPIRATION, msg_id, -1));
        assert_eq!(report.data, data[..100]);
    };
    for descriptor in either_persistence() {
        let msg_id = application.put(brief(1, descriptor), &data);
        check(reports.get_with(wait).unwrap(), msg_id);
    }
    // Nothing expires while it is in a unit of work, so this one waits for the restart.
    let msg_id = application.put(brief(10, persistent()), &data);
    let _ = application.get(GetOptions::SYNCPOINT);
    manager.restart();
    eventually("the message to expire", || manager.count("CURDEPTH") == 0);
    manager.restart();
    let mut reports = manager.using("REPORTS");
    check(reports.get_with(wait).unwrap(), msg_id);
    assert_eq!((reports.drain().len(), manager.count("CURDEPTH")), (0, 0));
}

#[test]
fn a_report_with_nowhere_to_go_is_logged_and_holds_up_nothing() {
    let manager = Manager::with_queue("");
    let mut application = manager.application();
    application.put(asking(mq::MQRO_COA | mq::MQRO_COD, persistent()), "a");
    assert_eq!(application.drain(), ["a"]);
    eventually("two lines in the log", || manager.log().matches("dropped a report").count() == 2);
}
