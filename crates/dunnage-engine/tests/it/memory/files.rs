use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;

fn cache_files(home: &Home) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(home.config().data_dir()).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

#[tokio::test]
async fn a_note_is_found_as_soon_as_it_is_written_or_edited() {
    let home = home("");
    let running = open(&home);
    assert_eq!(text(&running, "locker").await, "");
    for code in ["1111", "2222"] {
        home.write("memory/gym/2026-01-02.md", format!("- The locker code is {code}.\n"));
        let expected = format!("[memory/gym/2026-01-02.md]\n- The locker code is {code}.\n");
        assert_eq!(text(&running, "locker").await, expected);
        assert_eq!(text(&open(&home), "locker").await, expected);
    }
}

#[tokio::test]
async fn a_deleted_note_leaves_the_results_and_the_cache() {
    let home = home("");
    home.write("memory/a.md", "# Diagnosis\nAsthma.\n");
    let cache_has_heading = || {
        let read = |file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned();
        cache_files(&home).into_iter().map(read).any(|cached| cached.contains("Diagnosis"))
    };
    assert!(text(&open(&home), "asthma").await.contains("Asthma") && cache_has_heading());
    fs::remove_file(home.path("memory/a.md")).unwrap();
    assert_eq!(text(&open(&home), "asthma").await, "");
    assert!(!cache_has_heading());
}

#[tokio::test]
async fn the_cache_is_the_owners_alone_and_may_be_damaged() {
    let home = home("");
    home.write("MEMORY.md", "Asthma.\n");
    let found = text(&open(&home), "asthma").await;
    let [file] = &cache_files(&home)[..] else { panic!("one note takes one file") };
    assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
    fs::write(file, "not an index, and longer than a checksum").unwrap();
    assert_eq!(text(&open(&home), "asthma").await, found);
}

#[tokio::test]
async fn without_a_place_for_the_cache_search_works_and_says_so() {
    let home = home("");
    home.write("MEMORY.md", "Asthma.\n");
    fs::write(home.config().data_dir(), "").unwrap();
    let found = recall(&open(&home), "asthma").await;
    assert!(found.recalled.text.contains("Asthma"));
    assert!(found.warnings[0].contains("cannot keep the memory index"));
}

#[tokio::test]
async fn binary_and_huge_files_are_skipped_by_name() {
    let home = home("");
    home.write("memory/good.md", "Asthma.\n");
    home.write("memory/state.json", "{}");
    home.write("memory/binary.md", b"asthma\0\xff");
    home.write("memory/photo.png", "asthma");
    fs::File::create(home.path("memory/huge.md")).unwrap().set_len(1 << 30).unwrap();
    let found = recall(&open(&home), "asthma").await;
    assert_eq!(found.recalled.text, "[memory/good.md]\nAsthma.\n");
    assert_eq!(found.warnings.len(), 3);
    for name in ["binary.md", "photo.png", "huge.md"] {
        assert!(found.warnings.iter().any(|warning| warning.contains(name)), "{name}");
    }
}

#[tokio::test]
async fn files_are_read_however_they_were_named_and_saved() {
    let home = home("");
    let utf16 = "\u{feff}# Health\r\n- Asthma.\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    home.write("Memory.MD", utf16.collect::<Vec<_>>());
    assert_eq!(text(&open(&home), "asthma").await, "[Memory.MD > Health]\n- Asthma.\n");
}

#[tokio::test]
async fn a_link_is_followed_only_to_a_note() {
    let home = home("");
    home.write("vault/health.md", "Asthma.\n");
    home.write("keys.yaml", "asthma: secret\n");
    symlink(home.path("vault/health.md"), home.path("memory/health.md")).unwrap();
    symlink(home.path("keys.yaml"), home.path("memory/keys.md")).unwrap();
    symlink(home.path("keys.yaml"), home.path("MEMORY.md")).unwrap();
    assert_eq!(text(&open(&home), "asthma").await, "[memory/health.md]\nAsthma.\n");
}
