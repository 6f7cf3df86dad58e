use std::io::{Read, Seek, SeekFrom, Write};

use bytes::Bytes;
use futures::{TryStreamExt, stream};
use rowcrew_contract::Code;

use super::blocks::BLOCK_BYTES;
use super::*;
use crate::blobs::ObjectBlobs;
use crate::conformance::key;

fn folder(blobs: &Arc<dyn Blobs>, shipment: &Shipment, data_dirs: &[PathBuf]) -> Arc<dyn Folder> {
    let submission = Submission { files: shipment.encode(), ..Submission::default() };
    ShippedFolders::new(blobs.clone(), data_dirs).unwrap().of(&key("r"), &submission).unwrap()
}

fn blobs() -> Arc<dyn Blobs> {
    Arc::new(ObjectBlobs::in_memory())
}

fn draft(folder: &dyn Folder, path: &str, text: &str) -> Box<dyn rowcrew_contract::ports::NewFile> {
    let mut file = folder.create(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

fn text(folder: &dyn Folder, path: &str) -> Result<String, Code> {
    folder.open(path).map(|file| std::io::read_to_string(file).unwrap()).map_err(|error| error.code)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_upload_of_any_size_reads_back_from_any_place() {
    for size in [0, 1, BLOCK_BYTES - 1, BLOCK_BYTES, 5 * BLOCK_BYTES + 7] {
        let (blobs, content) = (blobs(), (0..size).map(|n| (n % 251) as u8).collect::<Vec<u8>>());
        let shelf = Shelf::new(blobs.clone(), key("r"));
        let pieces = content.chunks(300_001).map(|piece| Ok(Bytes::copy_from_slice(piece)));
        let stored = shelf.store(stream::iter(pieces)).await.unwrap();
        assert!(shelf.content(stored.clone()).try_collect::<Vec<_>>().await.unwrap().concat() == content);
        assert!(shelf.verify(&StoredFile { size: stored.size + 1, ..stored.clone() }).await.is_err());

        let shipment = Shipment { uploads: [("in.csv".into(), stored)].into(), ..Shipment::default() };
        let mut file = folder(&blobs, &shipment, &[]).open("in.csv").unwrap();
        assert_eq!(file.seek(SeekFrom::End(0)).unwrap(), size as u64);
        for start in [size / 2, 0, size] {
            let mut rest = Vec::new();
            file.seek(SeekFrom::Start(start as u64)).and_then(|_| file.read_to_end(&mut rest)).unwrap();
            assert!(rest == content[start..], "{size} from {start}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_output_appears_when_it_is_published_and_is_offered_until_it_is_received() {
    let blobs = blobs();
    let shipment = Shipment { existing: ["old.csv".into()].into(), ..Shipment::default() };
    let (folder, outputs) = (folder(&blobs, &shipment, &[]), Outputs::of(blobs.clone(), &key("r")));
    let mut file = draft(&*folder, "./by/a.csv", "one");
    file.seal().unwrap();
    assert_eq!(folder.find("by/*.csv").unwrap_err().code, Code::FileNotFound);
    file.publish(false).unwrap();
    assert_eq!(folder.find("by/*.csv").unwrap(), ["./by/a.csv"]);
    assert_eq!(text(&*folder, "by/a.csv").unwrap(), "one");
    for taken in ["by/a.csv", "./old.csv"] {
        assert_eq!(draft(&*folder, taken, "two").publish(false).unwrap_err().code, Code::FileExists);
    }

    outputs.mark_received(outputs.published().await.unwrap()).await.unwrap();
    assert_eq!(outputs.waiting().await.unwrap(), []);
    draft(&*folder, "by/a.csv", "three").publish(true).unwrap();
    assert!(matches!(&outputs.waiting().await.unwrap()[..], [(output, true)] if output.file.size == 5));
    outputs.remove().await.unwrap();
    assert_eq!(blobs.runs().await.unwrap(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_pages_of_many_outputs_hold_each_once_and_read_no_other() {
    let outputs = Outputs::of(blobs(), &key("r"));
    let file = outputs.shelf.store(stream::iter([Ok(Bytes::from("x"))])).await.unwrap();
    let output = |n: usize, id: &str| OutputFile {
        path: format!("{n:03}"),
        file: StoredFile { id: format!("{id}{n}"), ..file.clone() },
    };
    for n in 0..600 {
        outputs.publish(&output(n, "old")).await.unwrap();
    }
    outputs.mark_received((0..90).map(|n| output(n, "old")).collect()).await.unwrap();
    for n in 0..70 {
        outputs.publish(&output(n, "new")).await.unwrap();
    }
    let mut paged = Vec::new();
    for skip in (0..650).step_by(50) {
        paged.extend(outputs.waiting_page(skip, 50).await.unwrap());
    }
    let first = paged[0].0.path.clone();
    paged.sort_by(|one, other| one.0.path.cmp(&other.0.path));
    assert_eq!((paged.len(), paged), (580, outputs.waiting().await.unwrap()));
    assert_eq!(outputs.waiting_at("./007").await.unwrap(), Some((output(7, "new"), true)));
    assert_eq!(outputs.waiting_at("080").await.unwrap(), None);

    let damaged = format!("entry-{}", rowcrew_contract::ids::Digest::of(first));
    outputs.shelf.blobs.put(&outputs.shelf.key, &damaged, Bytes::from("x")).await.unwrap();
    assert!(outputs.waiting_page(0, 50).await.is_err());
    assert_eq!(outputs.waiting_page(50, 50).await.unwrap().len(), 50);
}

#[tokio::test(flavor = "multi_thread")]
async fn only_the_data_folders_are_read() {
    let root = tempfile::tempdir().unwrap();
    let at = |path: &str| root.path().join(path).to_str().unwrap().to_owned();
    for path in ["data/in.csv", "data-private/key.csv"] {
        std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(at(path), path).unwrap();
    }
    std::os::unix::fs::symlink(at("data-private"), at("data/away")).unwrap();
    std::os::unix::fs::symlink("in.csv", at("data/near.csv")).unwrap();
    let folder = folder(&blobs(), &Shipment::default(), &[at("data").into()]);

    assert_eq!(folder.find(&at("data/*.csv")).unwrap(), [at("data/in.csv"), at("data/near.csv")]);
    assert_eq!(text(&*folder, &at("data/near.csv")).unwrap(), "data/in.csv");
    assert_eq!(text(&*folder, "Cargo.toml"), Err(Code::FileNotFound));
    for outside in ["data-private/key.csv", "data/../data-private/key.csv", "data/away/key.csv", "data/away/no.csv"] {
        assert_eq!(text(&*folder, &at(outside)), Err(Code::FileRefused), "{outside}");
        assert_eq!(folder.find(&at(outside)).unwrap_err().code, Code::FileRefused, "{outside}");
    }
    assert_eq!(folder.find(&at("data/*/*.csv")).unwrap_err().code, Code::FileRefused);
}

#[test]
fn a_link_that_is_put_there_after_the_check_is_not_followed() {
    use crate::local::link_free::{exists, open};
    let temporary = tempfile::tempdir().unwrap();
    let at = |path: &str| temporary.path().canonicalize().unwrap().join(path);
    std::fs::create_dir(at("private")).unwrap();
    std::fs::write(at("private/in.csv"), "key").unwrap();
    std::os::unix::fs::symlink("private", at("below")).unwrap();
    std::os::unix::fs::symlink("private/in.csv", at("in.csv")).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(at("pipe")).status().unwrap().success());

    let read = |path| open(&at(path), path).map(|file| std::io::read_to_string(file).unwrap()).map_err(|it| it.code);
    assert_eq!(read("private/in.csv").unwrap(), "key");
    let refusals = ["in.csv", "below/in.csv", "private/no.csv", "private", "pipe"].map(|path| read(path).unwrap_err());
    assert_eq!(refusals, [Code::FileRefused, Code::FileRefused, Code::FileNotFound, Code::Io, Code::Io]);
    assert_eq!(["private/in.csv", "below/in.csv"].map(|path| exists(&at(path)).unwrap()), [true, false]);
}

#[tokio::test(flavor = "multi_thread")]
#[cfg(target_os = "linux")]
async fn a_folder_that_keeps_changing_places_with_a_link_never_opens_what_is_outside() {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    let root = tempfile::tempdir().unwrap();
    let at = |path: &str| root.path().join(path).to_str().unwrap().to_owned();
    for (path, content) in [("data/own/in.csv", "own"), ("private/in.csv", "key")] {
        std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        std::fs::write(at(path), content).unwrap();
    }
    std::os::unix::fs::symlink(at("private"), at("data/link")).unwrap();
    let folder = folder(&blobs(), &Shipment::default(), &[at("data").into()]);
    std::thread::scope(|scope| {
        let swap = || renameat_with(CWD, at("data/own"), CWD, at("data/link"), RenameFlags::EXCHANGE).unwrap();
        let swapping = scope.spawn(move || (0..20_000).for_each(|_| swap()));
        while !swapping.is_finished() {
            assert_ne!(text(&*folder, &at("data/own/in.csv")).as_deref(), Ok("key"));
        }
    });
    assert_eq!(text(&*folder, &at("data/own/in.csv")).unwrap(), "own");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_temporary_folder_as_a_data_folder_does_not_open_other_runs_files() {
    let (spool, given) = (tempfile::NamedTempFile::new().unwrap(), tempfile::NamedTempFile::with_prefix("in").unwrap());
    let folder = folder(&blobs(), &Shipment::default(), &[std::env::temp_dir()]);
    assert_eq!(text(&*folder, given.path().to_str().unwrap()), Ok(String::new()));
    assert_eq!(text(&*folder, spool.path().to_str().unwrap()), Err(Code::FileRefused));
}
