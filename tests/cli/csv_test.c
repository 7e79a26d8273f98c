/* CSV files as people save them. The model hands its input back, on the reference. */
#include "tests/cli/program.h"

#include <stdlib.h>

static const char *const good_csv[] = {
    "1.5,-2,3\n4,0.25,6",
    "\uFEFF1.5,-2,3\r\n4,0.25,6\r\n",
    "a,b,c\r1.5,-2,3\r4,0.25,6\r",
    "Export 2024\n\n\"x, left\",\"y\nup\",z\n1.5, -2, 3\n\n\t\n4 ,.25,6e0,\n\n,,\n",
    ",,\nTitle,,\n,,\na,b,c\n1.5,-2,3\n# 7,8,9\n4,0.25,6\n",
    "Title,,\n,,\n1.5,-2,3\n4,0.25,6\n",
    "#one\n#two\na,b,c\n#three\n1.5,-2,3\n4,0.25,6\n",
    ",a,b,c\n# a note, of sorts\n\"# 1\",1.5,-2,3\n#2,4,0.25,6\n",
    "\"a\",\"b\",\"c\"\n\"1\",1.5,-2,3\n\"2\",4,0.25,6\n",
    "\"a\" \"b\" \"c\"\n\"Fiat 128\" 1.5 -2 3\n\"Valiant\" 4 0.25 6\n",
    "\"1\";1,5;-2;3\n\"2\";4;0,25;6\n",
    "a\tb\tc\nfirst\t1.5\t-2\t3\nsecond\t4\t0.25\t6\n",
    "...1,a,b,c\n1,1.5,-2,3\n2,4,0.25,6\n",
    "Run 7\na b c\n1.5 -2 3\n4 0.25 6\n",
    "sep=;\na;b;c\n1,500;-2;3\n4;0,25;6\n",
    "a\tb\tc\n1,5\t-2\t3\n4\t0,250\t6\n",
    "\"1,5\",\"-2\",\"3\"\n\"4\",\"0,25\",\"+6\"\n",
    "# from numpy.savetxt\n1.500000e+00 -2.000000e+00 3.000000e+00\n  4   0.25   6\n",
    ",a,b,c\n0,1.5,-2,3\n1,4,0.25,6\n",
    ",0,1,2\n0,1.5,-2,3\n1,4,0.25,6\n",
    ",,a,b,c\n,,1.5,-2,3\n,,4,0.25,6\n",
    "Unnamed: 0,a,b,c\n7,1.5,-2,3\n9,4,0.25,6\n",
    "\"\",\"a\",\"b\",\"c\"\n\"Mazda RX4\",1.5,-2,3\n\"Fiat; 128\",4,0.25,6\n",
    "a,b,c\n,kg,m\n1.5,-2,3\n4,0.25,6\n",
    "5\" disks\n# \"unclosed\n#\n\"a;1\",b,c\n1.5,-2,3\n4,0.25,6\n",
    "\u6E29\u5EA61,\u6E29\u5EA62,\u6E29\u5EA63\n1.5,-2,3\n4,0.25,6\n",
    "Gr\366\337e;b;c\n1.500;-2;3\n4;0.25;6\n",
    "\ta\tb\tc\n0\t1.5\t-2\t3\n1\t 4\t 0.25\t 6\n",
};

START_TEST(csv_forms_agree) {
    write_echo_model("3");
    test_write_text("x.CSV", good_csv[_i]);
    ck_assert_str_eq(output_of("nninfer m.yaml x.CSV"), "1.5 -2 3\n4 0.25 6\n");
}
END_TEST

static const char *const bad_csv[][2] = {
    {"1,2,3\n4,5\n", "x.csv:2: the row has 2 values, but the input 'input' takes 3"},
    {"1,2,3,4\n", "x.csv:1: the row has 4 values"},
    {"1,,3\n", "x.csv:1: column 2 is empty"},
    {"1,two,3\n4,5,6\n", "x.csv:1: column 2 holds 'two'"},
    {"N/A,N/A,N/A\n4,5,6\n", "x.csv:1: column 1 holds 'N/A'"},
    {"5%,6%,7%\n4,5,6\n", "x.csv:1: column 1 holds '5%'"},
    {"1,2,3\r\ntotal,x,y\r\n", "x.csv:2: column 1 holds 'total'"},
    {"1.5kg,2.5kg,3kg\n4,5,6\n", "x.csv:1: column 1 holds '1.5kg'"},
    {"1,2,1e39\n", "column 3 holds '1e39'"},
    {"1.234;2,5;3\n", "both points and commas"},
    {"\"1,234\",2,3\n", "x.csv:1: a comma before three digits"},
    {"1,5,2,5,3,5\n", "--decimal-mark comma"},
    {"0,1,2\n1.5,2,3\n", "say --header yes or --header no"},
    {"Title\n0;1;2\n1,5;2;3\n", "x.csv:2: 0, 1, 2, ... may be column names"},
    {"0,1,2\n\"1,5\",2,3\n", "x.csv:1: 0, 1, 2, ... may be column names"},
    {",0,1,2\n,4,5,6\n", "x.csv:1: 0, 1, 2, ... may be column names"},
    {"a;b;c\n1;2;3\n4;5.000;6\n", "x.csv:3: a point before three digits"},
    {",a,b\n0,1.5,2\n", "takes 3; a first column with no name is an index"},
    {"id,a,b,c\n0,1,2,3\n", "takes 3; choose among the columns with --columns"},
    {"a,b,c\nx,y,3\n4,5,6\n", "x.csv:2: column 1 holds 'x'"},
    {"#DIV/0!,#REF!,#NAME?\n4,5,6\n", "x.csv:1: column 1 holds '#DIV/0!'"},
    {"\uFF11,\uFF12,\uFF13\n4,5,6\n", "x.csv:1: column 1 holds '\uFF11'"},
    {"1,2,\n", "x.csv:1: column 3 is empty"},
    {",1,2,3\n4,5,6,7\n", "x.csv:2: column 1 holds '4', but is empty above"},
    {"1,2,3\n```\n", "x.csv:2: column 1 holds '```'"},
    {"\"a\nb\",c,d\n1,2,3\n\"4,5,6\n", "x.csv:4: a quote is never closed"},
    {"1,2,3\n,,\n\n4,5,6\n", "x.csv:2: every column is empty"},
    {"a;b;c\n;;\n4;5;6\n", "x.csv:2: every column is empty"},
    {",,\n4,5,6\n", "x.csv:1: every column is empty"},
    {"1\t2\t3\n\t\t\n4\t5\t6\n", "x.csv:2: every column is empty"},
    {"1,2,3\n\"\",\"\",\"\"\n4,5,6\n", "x.csv:2: every column is empty"},
    {"missing,missing,missing\n4,5,6\n", "x.csv:1: column 1 holds 'missing'"},
    {"NA NA NA\n4 5 6\n", "x.csv:1: column 1 holds 'NA'"},
    {"fault,fault,fault\n4,5,6\n", "x.csv:1: this line may be a row"},
    {"fault 2 3\n4 5 6\n", "x.csv:1: this line may be a row"},
    {"a,b,c\nlow,high,off\n4,5,6\n", "x.csv:2: this line may be a row"},
    {"a,b,c\ntimeout\n4,5,6\n", "x.csv:2: this line may be a row"},
    {",a,b,c\nr1,low,high,3\nr2,4,5,6\n", "x.csv:2: this line may be a row"},
    {",a,b,c\n# 1,1,2,3\nx,4,5,6\n", "x.csv:2: this may be a comment, or a row whose id is '# 1'"},
    {",a,b,c\nx,4,5,6\n# 1,1,2,3\n", "x.csv:3: this may be a comment"},
    {"\"a\",\"b\"\n\"7\",1.5,2\n", "takes 3; a first column with no name is an index"},
    {"\"a\" \"b\"\n\"1\" 1.5 2\n", "takes 3; a first column with no name is an index"},
    {"a,b\n1,1.5,2\n", "x.csv:2: the header has 2 names for 3 columns"},
    {"a,b,c\n1,1.5,2,3\n", "begin the header with a separator"},
    {"0,1,2\n7,0,255\n", "x.csv:1: 0, 1, 2, ... may be column names"},
    {"a,b,c\n", "has no rows"},
    {"", "is empty"},
};

START_TEST(a_doubtful_csv_is_refused) {
    write_echo_model("3");
    test_write_text("x.csv", bad_csv[_i][0]);
    assert_refused("nninfer m.yaml x.csv", 1, bad_csv[_i][1]);
}
END_TEST

START_TEST(options_settle_a_doubtful_csv) {
    write_echo_model("3");
    test_write_text("x.csv", "0,1,2\n1.5,2,3\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --header yes"), "1.5 2 3\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --header no"), "0 1 2\n1.5 2 3\n");
    test_write_text("x.csv", "2024\n0,1,2\n1,2,3\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --header yes"), "1 2 3\n");
    test_write_text("x.csv", "1,2,3\n\"1,234\",2,3\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --decimal-mark comma"), "1 2 3\n1.234 2 3\n");
    test_write_text("x.csv", "1.234;2;3\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --decimal-mark point"), "1.234 2 3\n");
    assert_refused("nninfer m.yaml x.csv --decimal-mark comma", 1, "no thousands separator");
    write_echo_model("1");
    test_write_text("x.csv", "1,234\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --decimal-mark comma"), "1.234\n");
}
END_TEST

/* The input's width, the file, the options, and the result or else the message. */
static const char *const first_lines[][5] = {
    {"2", "0,1\n0.5,2\n", "", NULL, "x.csv:1: 0, 1, 2, ... may be column names"},
    {"2", "0,1\n1e-05,nan\n", "", NULL, "x.csv:1: 0, 1, 2, ... may be column names"},
    {"1", "0\n0.5\n", "", NULL, "x.csv:1: 0, 1, 2, ... may be column names"},
    {"2", "0,1\n0.5,2\n", "--header yes", "0.5 2\n"},
    {"2", "0,1\n1,0\n", "", "0 1\n1 0\n"},
    {"3", "0,1,2\n3,4,5\n", "", "0 1 2\n3 4 5\n"},
    {"2", "a b\n1 2\n3 4\n", "--header yes", "1 2\n3 4\n"},
    {"3", "a,b\n7,8,9\n4,5,6\n", "--header yes", NULL, "2 names for 3 columns"},
    {"2", "true false\n1 0\n", "", "1 0\n1 0\n"},
    {"2", "a,b\nkg,m\n1,2\n", "--header yes", "1 2\n"},
    {"2", "x,x\n1,2\n", "--header yes", "1 2\n"},
    {"2", "a,b\nfault,fault\n1,2\n", "--header yes", NULL, "if not, put '# ' before it"},
    {"2", "a,b\nmissing,missing\n1,2\n", "--header yes", NULL, "x.csv:2: column 1 holds"},
    {"1", "Title\n\"\"\na\n1\n", "", "1\n"},
    {"1", "sep=,\na\n1\n", "", "1\n"},
    {"1", "a\n\"\"\n1\n", "", NULL, "x.csv:2: every column is empty"},
    {"1", "Two words\na\n1\n", "", "1\n"},
    {"1", "\"x\"\n\"1\" 0.5\n", "", "0.5\n"},
    {"1", "id,a\n# 1,5\n", "--columns a", NULL, "x.csv:2: this may be a comment"},
    {"1", "a,b\n# 1,5\n2,6\n", "--columns a", "2\n"},
    {"1", "a,b\n1,5\n,\n2,6\n", "--columns a", NULL, "x.csv:3: every column is empty"},
    {"1", "\"a\",\"b\"\n\"1\",5,6\n", "--columns b", "6\n"},
};

START_TEST(no_row_vanishes_and_none_is_invented) {
    const char *const *each = first_lines[_i];
    write_echo_model(each[0]);
    test_write_text("x.csv", each[1]);
    const char *command = test_format("nninfer m.yaml x.csv %s", each[2]);
    if (each[3])
        ck_assert_str_eq(output_of(command), each[3]);
    else
        assert_refused(command, 1, each[4]);
}
END_TEST

START_TEST(a_missing_value_alone_is_no_empty_row) {
    write_echo_model("1");
    test_write_text("x.csv", "a\n1\n\"\"\n3\n");
    assert_refused("nninfer m.yaml x.csv", 1, "x.csv:3: column 1 is empty");
    test_write_text("x.csv", "a\n1\n###\n3\n");
    assert_refused("nninfer m.yaml x.csv", 1, "x.csv:3: column 1 holds '###'");
}
END_TEST

static const char table[] = "Customers\n"
                            "id,note,\"Age, years\",p1,p2,p3,a=b,twin,twin\n"
                            "x7,\"one; two\nthree\",30,1,2,3,4,0,0\n"
                            "\n"
                            "x8,,40,5,6,7,8,,\n";

/* The list, and the result or else the message. */
static const char *const selections[][3] = {
    {"p3,P1,p2", "3 1 2\n7 5 6\n"},
    {"p1..p3", "1 2 3\n5 6 7\n"},
    {"'input=\"age, years\", p2..p3'", "30 2 3\n40 6 7\n"},
    {"a=b,p1,p1", "4 1 1\n8 5 5\n"},
    {"p1,p2,p4", NULL, "x.csv:2: the header has no column 'p4'"},
    {"p1,p2,twin", NULL, "the header has more than one column 'twin'"},
    {"p3..p1", NULL, "p3..p1 come in the other order"},
    {"id,p1,p2", NULL, "x.csv:3: column 1 holds 'x7'"},
    {"u,v,w", NULL, "has no header with a column 'u'"},
};

START_TEST(columns_are_chosen_by_name) {
    write_echo_model("3");
    test_write_text("x.csv", table);
    const char *command = test_format("nninfer m.yaml x.csv --columns %s", selections[_i][0]);
    if (selections[_i][1])
        ck_assert_str_eq(output_of(command), selections[_i][1]);
    else
        assert_refused(command, 1, selections[_i][2]);
}
END_TEST

START_TEST(chosen_columns_must_fit) {
    write_echo_model("2");
    test_write_text("x.csv", "a,b,c\n1,2,3\n1,5,2,3\n");
    assert_refused("nninfer m.yaml x.csv --columns a..c", 2, "names 3 columns, but the input");
    assert_refused("nninfer m.yaml x.csv --columns a --columns b", 2, "given twice");
    assert_refused("nninfer m.yaml x.csv --columns a,b", 1,
                   "x.csv:3: the header has 3 columns, but this row has 4");
    assert_refused("head -c 8 /dev/zero | nninfer m.yaml - --columns a,b", 2, "is for a CSV file");
}
END_TEST

START_TEST(a_header_may_name_the_inputs) {
    test_write_text("x.csv", ",v2,Fare,v1,age\n0,2,7.5,1,30\n1,4,8.5,3,40\n");
    test_write_text("m.yaml", "inputs: {age: {shape: [], type: int64}, fare: 1, v: 2}\n"
                              "outputs: [age, fare, v]");
    const char *expected = "30 7.5 1 2\n40 8.5 3 4\n";
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv --columns v=v1,v2"), expected);
    ck_assert_str_eq(output_of("nninfer m.yaml v=x.csv fare=x.csv age=x.csv --columns v=v1,v2"),
                     expected);
    assert_refused("nninfer m.yaml x.csv", 2, "add --columns v=FIRST..LAST");
    assert_refused("nninfer m.yaml x.csv --columns v1,v2", 2, "an input's NAME=");
    test_write_text("m.yaml", "inputs: {a: 1, b: 1}\noutputs: [a, b]");
    test_write_text("x.csv", "a\n1\n");
    assert_refused("nninfer m.yaml x.csv", 1, "has no header with a column 'b'");
    test_write_text("m.yaml", "inputs: {0: 1}\noutputs: [0]");
    test_write_text("x.csv", "0\n1\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv"), "0\n1\n");
}
END_TEST

START_TEST(text_outputs_read_back) {
    write_echo_model("3");
    test_write_text("x.csv", "1.234,-inf,1e-10\n");
    ck_assert_str_eq(output_of("nninfer m.yaml x.csv -o y.tsv && nninfer m.yaml y.tsv -o z.csv && "
                               "cat y.tsv z.csv"),
                     "1.234\t-inf\t1e-10\n1.234,-inf,1e-10\n");
}
END_TEST

void add_tests(Suite *suite) {
    setenv("NNINFER_DEVICE", "reference", 1);
    ADD_LOOP_TEST(suite, csv_forms_agree, COUNT_OF(good_csv));
    ADD_LOOP_TEST(suite, a_doubtful_csv_is_refused, COUNT_OF(bad_csv));
    ADD_TEST(suite, options_settle_a_doubtful_csv);
    ADD_LOOP_TEST(suite, no_row_vanishes_and_none_is_invented, COUNT_OF(first_lines));
    ADD_TEST(suite, a_missing_value_alone_is_no_empty_row);
    ADD_LOOP_TEST(suite, columns_are_chosen_by_name, COUNT_OF(selections));
    ADD_TEST(suite, chosen_columns_must_fit);
    ADD_TEST(suite, a_header_may_name_the_inputs);
    ADD_TEST(suite, text_outputs_read_back);
}
