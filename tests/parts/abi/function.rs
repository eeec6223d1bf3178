//! Contract calls are encoded, and their results and reverts are decoded.

use crate::abi_support::*;
use serde_json::{Value, json};
use std::rc::Rc;
use tabfold::abi::{Function, Overloads, revert_reason};
use tabfold::value::JsonSink;

fn call(name: &str, args: Value) -> Result<(Rc<Function>, Vec<u8>), String> {
    let abi = json!([
        "function balanceOf(address owner) external view returns (uint256)",
        "function slot() view returns (int24 tick, string memory name)",
        "function quote((uint8 fee, bool[2] flags) order)",
        "function get()",
        "function get(address)",
        "function get(uint8)",
        "function get(uint256)",
    ]);
    Overloads::find(&abi, name).and_then(|all| all.choose(args.as_array().unwrap())).map_err(|error| error.message)
}

fn resolve(name: &str, args: Value) -> Result<Rc<Function>, String> {
    call(name, args).map(|(function, _)| function)
}

#[test]
fn call_data_is_the_selector_and_the_arguments() {
    let args = [json!(hex(0xab).to_uppercase())];
    let (_, data) = call("balanceOf", json!(args)).unwrap();
    assert_eq!(data, [vec![0x70, 0xa0, 0x82, 0x31], words(&[0xab])].concat());
}

#[test]
fn an_overload_is_chosen_by_the_arguments_or_by_signature() {
    let chosen = |name, args| resolve(name, args).map(|function| function.signature().to_string());
    assert_eq!(chosen("get", json!([])).unwrap(), "get()");
    assert_eq!(chosen("get", json!([hex(1)])).unwrap(), "get(address)");
    assert_eq!(chosen("get", json!([256])).unwrap(), "get(uint256)");
    assert_eq!(chosen("get(uint)", json!([1])).unwrap(), "get(uint256)");
    assert!(chosen("get", json!([1])).unwrap_err().contains("each of get(uint8), get(uint256)"));
    assert!(chosen("get", json!([-1])).unwrap_err().contains("fit none of get(), get(address)"));
    assert!(chosen("got", json!([])).unwrap_err().contains("no function got"));
}

#[test]
fn a_bad_argument_is_named_by_its_place() {
    let error = |args| resolve("quote", args).unwrap_err();
    assert!(error(json!([])).contains("takes 1"));
    assert!(error(json!([{ "fee": 1 }])).contains("every component"));
    assert!(error(json!([{ "fee": 256, "flags": [true, true] }])).contains("args[0][0]: 256 is no uint8"));
    assert!(error(json!([[1, [true]]])).contains("args[0][1]: [true] is no bool[2]"));
    assert!(error(json!([[1, [true, undefined()]]])).contains("args[0][1][1]: undefined is no bool"));
}

#[test]
fn one_output_is_bare_and_several_are_a_list() {
    let result =
        |name, args, data: Vec<u8>| rendered(|sink| resolve(name, args).unwrap().emit_result(&data, sink).unwrap());
    assert_eq!(result("balanceOf", json!([hex(1)]), words(&[5])), big(5));
    assert_eq!(result("slot", json!([]), [words(&[0xffffff, 64, 2]), b"ok".to_vec()].concat()), json!([-1, "ok"]));
    assert_eq!(result("get", json!([]), vec![]), Value::Null);
}

#[test]
fn a_result_that_does_not_decode_emits_nothing() {
    let slot = resolve("slot", json!([])).unwrap();
    for (data, cause) in [(vec![], "returned no data"), (words(&[1, 64, 9]), "96 bytes that are no (int24,string)")] {
        let text = JsonSink::render(|sink| assert!(slot.emit_result(&data, sink).unwrap_err().message.contains(cause)));
        assert_eq!(text, "");
    }
}

#[test]
fn a_revert_is_put_into_words() {
    let error = [vec![0x08, 0xc3, 0x79, 0xa0], words(&[32, 2]), b"no".to_vec()].concat();
    assert_eq!(revert_reason(&error), "no");
    assert_eq!(revert_reason(&error[..5]), "custom error 0x08c379a000");
    assert_eq!(
        revert_reason(&[vec![0x4e, 0x48, 0x7b, 0x71], words(&[0x12])].concat()),
        "panic 0x12 (division by zero)"
    );
    assert_eq!(revert_reason(&[]), "no reason given");
}
