use super::*;

fn read(text: impl AsRef<[u8]>, settings: &str) -> Result<Outcome> {
    Desk::with("in.csv", text).read(&format!("path: in.csv, {settings}"))
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let untitled = [
        "\u{feff}id,name\r\n1,Zoë\r\n2,Ann\r\n",
        "id,name\r1,Zoë\r2,Ann\r",
        "id,name\r\r\n1,Zoë\r\r\n2,Ann\r\r\n",
        "id;name\n1;Zoë\n2;Ann",
        "id\tname\n1\tZoë\n2\tAnn\n",
        "id|name\n1|Zoë\n2|Ann\n",
        "sep=;\r\nid;name\r\n1;Zoë\r\n2;Ann\r\n",
        "\n,\nid,name\n\n1,Zoë\n,\n , \n2,Ann\n\n",
        " id , \"name\" \n1,Zoë\n2,Ann\n",
        "\"id\",\"name\"\n\"1\",\"Zoë\" \n\"2\",\"Ann\"",
        "id,name,,\n1,Zoë,,\n2,Ann\n",
        "id,name\n1,Zoë,\n2,Ann,\n",
    ];
    let titled = [
        "Customers\n\nid,name\n1,Zoë\n2,Ann\n",
        "Customers\nof March\nand April\nand May\nid,name\n1,Zoë\n2,Ann\n",
        "Customers,\n2024,\n,\nid,name\n1,Zoë\n2,Ann\n",
        "Customers, March, all\n\nid,name\n1,Zoë\n2,Ann\n",
        "Customers\nExported,2024-01-31\n\nid,name\n1,Zoë\n2,Ann\n",
        "Customers, March, 2024\nid;name\n1;Zoë\n2;Ann\n",
        "Generated,2024-01-31\nid,name\n1,Zoë\n2,Ann\n",
        "\"Exported at\",\"31 Jan 2024 09:30\"\r\nid,name\r\n1,Zoë\r\n2,Ann\r\n",
        "Stand;31.01.2024\nid;name\n1;Zoë\n2;Ann\n",
        "Customers\nGenerated,2024-01-31\nid,name\n1,Zoë\n2,Ann\n",
        "Customers,\nDate,2024-01-31\nid,name\n1,Zoë\n2,Ann\n",
        "Company,Acme\nGenerated,2024-01-31\nid,name\n1,Zoë\n2,Ann\n",
        "Generated,2024-01-31\nPrepared by,Kim\nid,name\n1,Zoë\n2,Ann\n",
        "The \"best\" ones\nid|name\n1|Zoë\n2|Ann\n",
    ];
    for (texts, warnings) in [(&untitled[..], &[][..]), (&titled, &[Code::SkippedLines])] {
        for text in texts {
            let outcome = read(text, "").unwrap();
            assert_eq!(outcome.rows(), "{'id':1,'name':'Zoë'} {'id':2,'name':'Ann'}", "{text:?}");
            assert_eq!(outcome.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(), warnings, "{text:?}");
        }
    }
}

#[test]
fn odd_layouts_and_settings() {
    let cases = [
        ("a,b\n5\" nail,\"x\ny \"\"z\"\"\"\n", "", r"{'a':'5\' nail','b':'x\ny \'z\''}"),
        ("a,b\n\"Big\" Joe,\"12\" pipe\"\n", "", r"{'a':'\'Big\' Joe','b':'12\' pipe'}"),
        ("a,a,,a_2\n1,2,3,4\n", "", "{'a':1,'a_3':2,'column_3':3,'a_2':4}"),
        (",name\n0,Ann\n", "", "{'column_1':0,'name':'Ann'}"),
        ("a,b,\n1,2,3\n", "", "{'a':1,'b':2,'column_3':3}"),
        ("Report,March\nBy,Ann\n\na,b,c\n1,2,3\n", "", "{'a':1,'b':2,'c':3}"),
        ("Report,,\nBy,Ann,\na,b,c\n1,2,3\n", "", "{'a':1,'b':2,'c':3}"),
        ("Sales\nregion,2023\nnorth,5\n", "", "{'region':'north','2023':5}"),
        ("Customers\n\nid\n1\n", "", "{'id':1}"),
        ("1,\n", "header: false, columns: { a: text, b: text }", "{'a':'1','b':null}"),
        ("tags\na|b\nc|d\n", "", "{'tags':'a|b'} {'tags':'c|d'}"),
        ("id,tags\n1,a;b;c\n2,d;e;f\n", "", "{'id':1,'tags':'a;b;c'} {'id':2,'tags':'d;e;f'}"),
        ("id;price\n1;1,5\n2;2,5\n", "", "{'id':1,'price':'1,5'} {'id':2,'price':'2,5'}"),
        ("Prices, May\nid;price\n1;1,5\n2;2,5\n", "decimal: ','", "{'id':1,'price':1.5} {'id':2,'price':2.5}"),
        ("All, by name\nname\tn\nLee, A\t1\nRoe, B\t2\n", "", "{'name':'Lee, A','n':1} {'name':'Roe, B','n':2}"),
        ("id;price\n1;1.234,50\n", "decimal: ','", "{'id':1,'price':1234.50}"),
        ("price\n1,5\n2,5\n", "decimal: ','", "{'price':1.5} {'price':2.5}"),
        ("a:b\n1:2\n", "delimiter: ':'", "{'a':1,'b':2}"),
        ("x,y\n\na,b\n1,2\n", "skip_rows: 2", "{'a':1,'b':2}"),
        ("a,b\nNA,1\n2,-\n", "null_values: [NA, '-']", "{'a':null,'b':1} {'a':2,'b':null}"),
        ("1,x\n2,y\n", "header: false", "{'column_1':1,'column_2':'x'} {'column_1':2,'column_2':'y'}"),
        ("1,x\n", "header: false, columns: { id: text }", "{'id':'1','column_2':'x'}"),
        ("1,2\n", "header: false, columns: { column_2: text }", "{'column_1':1,'column_2':'2'}"),
        ("ID,id,Zip\n1,2,3\n", "columns: { id: text, zip: text }", "{'ID':1,'id':'2','Zip':'3'}"),
        ("d\n01/02/2024\n31/01/2024\n", "columns: { d: date }", "{'d':'2024-02-01'} {'d':'2024-01-31'}"),
        (
            "a,b\n1.7.2024 12:00,2024-07-01 12:00:00\n",
            "timezone: Europe/Berlin, columns: { a: { type: timestamp, format: '%d.%m.%Y %H:%M' }, \
             b: { type: timestamp, timezone: UTC } }",
            "{'a':'2024-07-01T10:00:00Z','b':'2024-07-01T12:00:00Z'}",
        ),
    ];
    for (text, settings, rows) in cases {
        assert_eq!(read(text, settings).map(|outcome| outcome.rows()), Ok(rows.into()), "{text:?}");
    }
}

#[test]
fn a_title_as_wide_as_the_table_is_told_from_a_header_that_has_figures() {
    // The text, its first row, and whether a title is left out.
    let cases = [
        ("Generated,2024-01-31\nname,city\nAnn,Oslo\n", "{'name':'Ann','city':'Oslo'}", true),
        ("As of:,2024-01-31T09:30:00Z\nname,n\nAnn,5\n", "{'name':'Ann','n':5}", true),
        ("Generated,2024-01-31\ndate,n\n2024-01-30,5\n", "{'date':'2024-01-30','n':5}", true),
        ("Generated,2024-01-31\nregion,2023\nnorth,5\n", "{'region':'north','2023':5}", true),
        ("Generated,2024-01-31\na,b,c\nx,y,z\n", "{'a':'x','b':'y','c':'z'}", true),
        ("region,2023,2024\nnorth,5,6\n", "{'region':'north','2023':5,'2024':6}", false),
        ("region,2023\nnorth,n/a\nsouth,5\n", "{'region':'north','2023':'n/a'}", false),
        ("id,2024-01-31\n1,5\n2,6\n", "{'id':1,'2024-01-31':5}", false),
        ("id,2024-01-31\nA,here\nB,away\n", "{'id':'A','2024-01-31':'here'}", false),
        ("id,2024-01-31\nA,1\nB,away\nC,3\n", "{'id':'A','2024-01-31':'1'}", false),
        ("Date,2024-01-31\nwind,5\nrain,6\n", "{'Date':'wind','2024-01-31':5}", false),
        ("key,value\ncreated,2024-01-31\nowner,Ann\nsize,5\n", "{'key':'created','value':'2024-01-31'}", false),
        ("created,name\n2024-01-31,Ann\n", "{'created':'2024-01-31','name':'Ann'}", false),
    ];
    for (text, first, is_titled) in cases {
        let outcome = read(text, "").unwrap();
        let warns = outcome.warnings.iter().any(|warning| warning.code == Code::SkippedLines);
        assert_eq!((&*show(&outcome.chunk)[0], warns), (first, is_titled), "{text:?}");
    }
    assert_eq!(read("Generated,2024-01-31\nid,name\n", "").unwrap().types(), "id:null name:null");

    for text in ["Stand,31.01.2024\nname,n\nAnn,5\n", "Rows,1\nid,name\n1,Ann\n", "Report,March\nid,name\n1,Ann\n"] {
        let words = ["line 1", "line 2", "`skip_rows: 0` or `skip_rows: 1`"];
        assert_says(&read(text, "").unwrap_err(), Code::AmbiguousFile, &words);
        assert_eq!(["skip_rows: 0", "skip_rows: 1"].map(|setting| read(text, setting).unwrap().chunk.len()), [2, 1]);
    }
}

#[test]
fn a_title_above_a_table_of_text_is_passed_over_or_doubted() {
    let read = |top: &str, settings: &str| read(format!("{top}\nAnn,Oslo\nBo,Rome\n"), settings).unwrap();
    let evident = [
        "Report,Q3\nname,city",
        "Report,Q3\n\nname,city",
        "Report,Sales\nFirst name,Town",
        "Acme,Contacts\n\nname,city",
        "Customer,Acme\n\nname,city",
        "Acme,Q3\nname,city",
        "Report,Q3\n\nVorname,Ort",
        "Acme\nReport,Q3\nname,city",
        "Report,Q3,all\nname,city",
    ];
    for top in evident {
        let outcome = read(top, "");
        assert_eq!((outcome.chunk.len(), outcome.warnings.len()), (2, 1), "{top:?}");
        assert_eq!(outcome.warnings[0].code, Code::SkippedLines, "{top:?}");
    }
    let doubtful = [
        ("Report,Q3\nVorname,Ort", 2),
        ("Firma,Acme\n\nVorname,Ort", 3),
        ("Acme,Contacts\nname,city", 2),
        ("Company,Acme\nname,city", 2),
        ("Report,Q3\nregion,2023", 2),
    ];
    for (top, line) in doubtful {
        let (outcome, setting) = (read(top, ""), format!("skip_rows: {}", line - 1));
        assert_eq!((outcome.chunk.len(), outcome.warnings.len()), (3, 1), "{top:?}");
        assert_says(&outcome.warnings[0], Code::AmbiguousFile, &["line 1", &format!("line {line}"), &setting]);
        for (setting, rows) in [(&*setting, 2), ("skip_rows: 0", 3)] {
            let outcome = read(top, setting);
            assert_eq!((outcome.chunk.len(), outcome.warnings.len()), (rows, 0), "{top:?}");
        }
    }
    let clean = [
        "Vorname,Ort\nCy,Mexico City",
        "name,city\n\nCy,Bern",
        "report,owner\nSales,Cy",
        "run,outcome\nfirst,ok",
        "login,rolle\ncy,user",
        "col1,col2\ncy,user",
        "field,description\nname,title",
        "Name:,City:\nCy,Bern",
        "frage,q1\nwer,Cy",
    ];
    for top in clean {
        let outcome = read(top, "");
        assert_eq!((outcome.chunk.len(), outcome.warnings.len()), (3, 0), "{top:?}");
    }
}

#[test]
fn other_encodings_and_gzip() {
    let text = "\u{feff}a\tb\r\nZoë\t€\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    let members = [gzip(b"a,b\n"), gzip("Zoë,€".as_bytes())].concat();
    let cases = [
        (&little[..], ""),
        (&big, ""),
        (&gzip(&little), ""),
        (&members, ""),
        (&little[2..], "encoding: utf-16le"),
        (b"a,b\nZo\xeb,\x80\n", "encoding: windows-1252"),
    ];
    for (bytes, settings) in cases {
        assert_eq!(read(bytes, settings).unwrap().rows(), "{'a':'Zoë','b':'€'}");
    }
}

#[test]
fn a_broken_file_names_the_line_the_cause_and_the_setting() {
    let whole = gzip(b"a,b\n1,2\n");
    let cases: [(&[u8], &str, Code, &[&str]); 15] = [
        (b"a,b\r\n1,2\r\n3,Zo\xeb\r\n", "", Code::InvalidEncoding, &["in.csv, line 3", "encoding: windows-1252"]),
        (b"a,\xeb\n", "", Code::InvalidEncoding, &["line 1"]),
        (b"a\0,\0b\0", "", Code::InvalidEncoding, &["encoding: utf-16le"]),
        (b"\xff\xfea\0\n\0\0\xd8a\0", "", Code::InvalidEncoding, &["line 2", "UTF-16"]),
        (b"a,b\n1,2\n3,\"x\n4,y\n", "", Code::MalformedFile, &["line 3", "quote"]),
        (b"a,b\n1,\"x\n2,\"y\"\n", "", Code::MalformedFile, &["line 2", "quote"]),
        (&whole[..whole.len() - 3], "", Code::MalformedFile, &["in.csv", "gzip"]),
        (b"a,b;c\n1,2;3\n", "", Code::AmbiguousFile, &["line 1", "delimiter: \";\""]),
        (b"Report,March\n\nid,name\n1,Ann\n", "", Code::AmbiguousFile, &["skip_rows: 2"]),
        (b"d\n01/02/2024\n", "columns: { d: date }", Code::AmbiguousFile, &["format"]),
        (b"name\nAnn\n", "columns: { nane: text }", Code::UnknownColumn, &["`nane`", "`name`"]),
        (b"a\n", "encoding: klingon", Code::InvalidSetting, &["klingon"]),
        (b"a\n", "records_path: data", Code::InvalidSetting, &["records_path"]),
        (b"a\n", "delimiter: ab", Code::InvalidSetting, &["no delimiter"]),
        (b"a\n", "timezone: Mars, columns: { a: timestamp }", Code::InvalidSetting, &["Mars"]),
    ];
    for (bytes, settings, code, words) in cases {
        assert_says(&read(bytes, settings).unwrap_err(), code, words);
    }
}

#[test]
fn a_bad_record_fails_its_row_and_keeps_its_values() {
    let outcome = read("id,n\n1,\"a\nb\"\n2\n3,c,d\nx,e\n5,f,\n6,g\n", "columns: { id: integer }").unwrap();
    let failed: Vec<usize> = outcome.failures.iter().map(|failure| failure.row).collect();
    assert_eq!(failed, [1, 2, 3, 4]);
    assert_says(&outcome.failures[0].error, Code::MalformedRow, &["line 4", "1 field instead of 2"]);
    assert_says(&outcome.failures[1].error, Code::MalformedRow, &["line 5", "3,c,d"]);
    assert_says(&outcome.failures[2].error, Code::InvalidValue, &["line 6", "`id`"]);
    assert_eq!(outcome.failed_rows[..3], ["{'id':'2','n':null}", "{'id':'3','n':'c'}", "{'id':'x','n':'e'}"]);
    assert_eq!(show(&outcome.chunk)[2..4], ["{'id':null,'n':null}", "{'id':null,'n':'e'}"]);
    for text in ["id,name\n1,a,x\n2,b,y\n", "id,name\nA,b,c\nD,e,f\n", "a,b,c\n1,2\n3,4\n"] {
        assert_eq!(read(text, "").unwrap().failures.len(), 2, "{text:?}");
    }
}

#[test]
fn files_with_no_rows_keep_their_schema() {
    assert_eq!(read("a;b\n", "columns: { b: date }").unwrap().types(), "a:null b:date");
    assert_eq!(read("\n", "columns: { b: text }").unwrap().types(), "b:text");
    assert_eq!(read("", "").unwrap().chunk.schema.absent, Some(rowcrew_rows::Type::Null));
}

#[test]
fn only_what_is_not_declared_is_learned() {
    let learns = |columns: &str| read("a,b\n1,2\n", &format!("columns: {{ {columns} }}")).unwrap().learns;
    assert_eq!(["a: text", "a: text, b: decimal", "a: text, B: decimal(2)"].map(learns), [true, true, false]);
}

#[test]
fn the_files_of_a_glob_unite_by_name() {
    let desk = Desk::with("2.csv", "B;a\nx;1.5\n");
    desk.put("1.csv", "a,b\n1,2\n");
    desk.put("3.csv", "");
    desk.put("4.csv", "c\n");
    assert_eq!(desk.read("path: '*.csv'").unwrap().rows(), "{'a':1,'b':'2','c':null} {'a':1.5,'b':'x','c':null}");
}

#[test]
fn limits_are_refused_by_name() {
    let cases = [
        (format!("a,b\n1,{}\n", "x".repeat(300_000)), "line 2", "MAX_RECORD_SIZE"),
        (format!("a,b\n1,\"{}", "x\n".repeat(300_000)), "quote", "MAX_RECORD_SIZE"),
        ("x".repeat(300_000), "line 1", "MAX_RECORD_SIZE"),
        ("a,".repeat(10_001), "line 1", "MAX_COLUMNS"),
    ];
    for (text, place, setting) in cases {
        let mut desk = Desk::with("in.csv", text);
        desk.context.limits.record_bytes = 100_000;
        assert_says(&desk.read("path: in.csv").unwrap_err(), Code::LimitExceeded, &[place, setting]);
    }
}

#[test]
fn a_file_that_changes_under_a_run_is_refused() {
    let desk = Desk::with("in.csv", format!("a\n{}", "1\n".repeat(100)));
    let bound =
        desk.bind(&node::<Source>("path: in.csv").unwrap(), &Schema::default(), None, Knowledge::Nothing).unwrap();
    assert_eq!(bound.outputs, [Schema::pending()]);
    let (slices, _) = desk.split(&bound, 100).unwrap();
    let cursor = reading(&bound).split(&desk.context, None, 1, &mut |_| Ok(())).unwrap().cursor.unwrap();
    desk.put("in.csv", format!("a\n{}", "2\n".repeat(100)));
    assert_eq!(reading(&bound).survey(&desk.context, &slices[0]).unwrap_err().code, Code::SourceChanged);
    let resumed = reading(&bound).split(&desk.context, Some(&cursor), 1, &mut |_| Ok(()));
    assert_eq!(resumed.unwrap_err().code, Code::SourceChanged);
}
