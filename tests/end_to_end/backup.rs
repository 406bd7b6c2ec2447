//! Backups, and fetching models ahead.

use crate::*;

#[test]
fn a_restored_folder_answers_as_the_old_one_did() {
    let mut desk = adapters::desk_with_lockers();
    let adapter = adapters::teach(&desk, "aft");
    desk.write("data/uploads/default/dock.md", DOCK);
    desk.json(&["add", "data/uploads/default/dock.md"]);
    let asked = desk.json(&["ask", BAY_4]);
    desk.json(&["feedback", text(&asked["id"]), "down", "--correction=17:40"]);
    desk.json(&["keys", "add", "front-desk"]);
    desk.assert_fails(&["backup", "data/copy.zip"], 1, &["inside the data folder"]);
    desk.json(&["backup", "copy.zip"]);
    desk.assert_fails(&["restore", "copy.zip"], 1, &["holds a library already"]);
    std::fs::remove_dir_all(desk.path("data")).unwrap();

    desk.data = "new";
    let whole = std::fs::read(desk.path("copy.zip")).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&whole[..whole.len() / 2], &flipped] {
        desk.write("damaged.zip", damaged);
        desk.assert_fails(&["restore", "damaged.zip"], 1, &["damaged"]);
    }
    assert_eq!(desk.json(&["restore", "copy.zip"]), json!({ "documents": 2, "adapters": 1, "replaced": null }));
    let (tuned, corrected) = (desk.json(&["ask", "Where is locker 3?"]), desk.json(&["ask", BAY_4]));
    assert_eq!([&tuned["answer"], &tuned["adapter"], &corrected["answer"]], ["aft", &adapter, "17:40"]);
    assert_eq!(std::fs::read_to_string(text(&corrected["citations"][0]["source"])).unwrap(), DOCK);
    assert_eq!(desk.json(&["keys"])["keys"][0]["name"], "front-desk");

    desk.write("new/uploads/default/later.md", BOILER);
    desk.write("new/ragwell.db", "damaged");
    let replaced = desk.json(&["restore", "copy.zip", "--replace"])["replaced"].clone();
    assert_eq!(std::fs::read_to_string(desk.path(text(&replaced)).join("uploads/default/later.md")).unwrap(), BOILER);
    assert_eq!(desk.json(&["ask", BAY_4])["answer"], "17:40");
    desk.data = "empty";
    desk.assert_fails(&["backup", "copy.zip"], 1, &["holds no library"]);
}

#[test]
fn fetch_names_every_model_of_the_profile() {
    let fetched = Desk::new().json(&["fetch"]);
    let has_weights = |name: &Value| {
        Path::new(text(&fetched["cache"])).join("models").join(text(name)).join("model.safetensors").exists()
    };
    assert!(list(&fetched["models"]).len() == 6 && list(&fetched["models"]).iter().all(has_weights), "{fetched}");
}
