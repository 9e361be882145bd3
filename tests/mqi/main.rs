//! C programs against the real library and a real queue manager. Each scenario is the function of
//! the same name in the folder `c`, and passes if it ends well having printed nothing.

mod program;
mod symbols;

use std::thread;

use checker::Scratch;
use program::{Program, queue_manager, queue_manager_named};

fn build<'a>(scratch: &'a Scratch, file: &str, name: &str) -> Program<'a> {
    let (source, scenario) = (format!("tests/mqi/c/{file}.c"), format!("-DSCENARIO={name}"));
    Program::build(scratch, &source, &[&scenario, "-lmqm_r", "-ldl"])
}

/// Each runs locally and then over TCP, except those about being a client.
fn run_scenario(file: &str, name: &str) {
    if file == "clients" {
        let [first, second] = ["QMA", "QMB"].map(queue_manager_named);
        return assert_eq!(build(&first, file, name).in_group([&first, &second]).run(&[]), "");
    }
    let local = queue_manager();
    let program = build(&local, file, name);
    assert_eq!(program.run(&[]), "");
    println!("as a client:");
    assert_eq!(program.as_client_of(&queue_manager()).run(&[]), "");
}

macro_rules! scenarios {
    ($($file:ident { $($name:ident,)* })*) => {$(
        mod $file {
            $(
                #[test]
                fn $name() {
                    super::run_scenario(stringify!($file), stringify!($name));
                }
            )*
        }
    )*};
}

scenarios! {
    bad_input {
        connecting,
        opening,
        putting,
        getting,
        attributes_and_status,
        message_handles,
        stale_handles,
        unsupported_calls,
    }
    callbacks {
        bad_input_is_refused,
        each_call_has_its_context,
        verbs_work_inside_a_callback,
        start_wait_says_why_it_returned,
        trouble_comes_with_a_state,
        properties_arrive_in_the_registered_handle,
        only_a_finite_wait_brings_2033,
        a_lone_consumer_is_told_of_the_end_with_its_handle,
        an_event_handler_needs_no_start,
        nodes_pattern_goes_on_through_kills,
        processes_compete_and_each_message_goes_to_one,
    }
    clients {
        a_group_name_finds_a_member_that_is_running,
        a_funds_transfer_goes_back_to_its_queue_manager,
        an_mqcd_of_any_version_is_found_by_pointer_or_offset,
        a_table_url_comes_before_the_environment,
        a_thread_may_be_a_client_of_two_queue_managers,
        what_cannot_be_honoured_is_refused,
        a_password_is_checked,
        an_event_handler_paces_and_watches_a_reconnection,
    }
    cobol {
        cobol_and_c_share_their_handles,
        cobol_has_message_handles,
    }
    host {
        a_forked_child_cannot_touch_its_parents_connection,
        a_child_does_not_keep_its_dead_parents_connection_alive,
        signals_do_not_interrupt_a_call,
        a_dead_queue_manager_gives_2009_and_no_signal,
        a_program_does_not_notice_a_kill,
        set_signal_notifies_through_a_descriptor,
    }
    messages {
        accepted_truncation_removes_the_message,
        a_get_is_retried_with_what_2080_returned,
        conversion_happens_only_when_asked_and_possible,
        characters_are_converted_without_a_message,
        a_reused_descriptor_matches_the_last_message,
        the_reason_says_whose_length_limit_was_passed,
        units_of_work_commit_and_back_out,
        a_message_is_locked_unlocked_and_got_by_its_token,
        groups_and_segments_show_in_the_options,
        context_is_passed_from_an_input_handle,
        aliases_and_models_give_their_real_names,
        attributes_are_inquired_and_set,
    }
    properties {
        every_type_travels_with_a_message,
        an_inquiry_converts_and_measures,
        the_cursor_survives_changes,
        an_action_derives_a_message_from_the_original,
        an_unassociated_handle_outlives_a_connection,
        properties_move_between_a_handle_and_a_buffer,
        a_selection_string_is_found_by_pointer_or_offset,
    }
    threads {
        an_unshared_handle_belongs_to_its_thread,
        a_thread_that_ends_is_backed_out,
        an_exit_handler_can_still_disconnect,
        calls_on_a_blocking_handle_take_turns,
        a_second_call_on_a_non_blocking_handle_fails,
        a_waiting_get_wakes_on_the_commit,
        a_cancelled_thread_finishes_its_call_first,
        a_start_on_a_busy_non_blocking_handle_fails,
    }
    topics {
        a_publication_arrives_with_its_topic,
        a_resume_describes_the_subscription,
        bad_subscriptions_are_refused,
        a_callback_on_a_managed_handle_goes_on_through_kills,
    }
    versions {
        connects_with_each_version,
        opens_with_each_version,
        puts_and_gets_with_each_version,
        reports_asynchronous_puts_with_each_version,
        a_version_1_descriptor_has_its_group_in_an_extension,
        structures_need_not_be_aligned,
    }
}

#[test]
fn the_request_reply_example_works_as_c_and_as_cpp() {
    // A C++ compiler is not among the things that the tests may insist on.
    let has_cpp = std::process::Command::new("c++").arg("--version").output().is_ok();
    for language in ["-xc"].into_iter().chain(has_cpp.then_some("-xc++")) {
        let scratch = queue_manager();
        let program = Program::build(&scratch, "examples/request_reply.c", &["-lmqm_r", language]);
        thread::scope(|scope| {
            let server = scope.spawn(|| program.run(&["QM1", "Q", "serve"]));
            assert_eq!(program.run(&["QM1", "Q", "ask", "hello"]), "HELLO\n");
            assert_eq!(program.run(&["QM1", "Q", "ask", "stop"]), "STOP\n");
            assert_eq!(server.join().unwrap(), "");
        });
    }
}
