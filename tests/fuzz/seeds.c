#include "tests/fuzz/seeds.h"

#include "tests/fuzz/targets.h"

#include <stddef.h>

/* Few shapes, so that one seed's output often suits another's input. Weights are in typed fields,
 * whose numbers the mutator can see. */
#define X "in x f32[n,4];"
#define IMAGE "in x f32[n,2,4,4];"
#define SEQUENCE "in x f32[n,length,4];"
#define F " typed "
#define SCALE F "s f32[] 0.5;" F "z u8[] 3;"
#define LISTS F "zero i64[1] 0;" F "one i64[1] 1;"
#define ROWS X LISTS "s = Shape x; n = Gather s,zero;"
#define CONV IMAGE F "w f32[2,2,3,3];" F "b f32[2]; c = Conv x,w,b pads=[1,1,1,1];"
#define HEADS \
    SEQUENCE F "w f32[4,4];" F "parts i64[4] 0 0 2 2;" F "whole i64[3] 0 0 4;" F "two f32[] 2;" \
               "q0 = MatMul x,w; q1 = Reshape q0,parts; q = Transpose q1 perm=[0,2,1,3];" \
               "k0 = MatMul x,w; k1 = Reshape k0,parts; k = Transpose k1 perm=[0,2,3,1];" \
               "v0 = MatMul x,w; v1 = Reshape v0,parts; v = Transpose v1 perm=[0,2,1,3];" \
               "s = MatMul q,k; in m f32[n,1,1,length];"
#define JOINED "o = MatMul p,v; t = Transpose o perm=[0,2,1,3]; y = Reshape t,whole"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
const char *const onnx_seeds[] = {
    /* Weights and old forms. */
    X "external w f32[4] " FUZZ_SIDE_FILE " 8; y = Mul x,w",
    X F "w f64[4]; c = Cast w to=1; r f32[4]; b bool[4] 1 0 1 1; y = Where b,c,r",
    "opset 7; in x f32[1,4]; in w f32[4];" F "w f32[4]; a = Add x,w;"
    "s = Slice a starts=[1] ends=[9] axes=[1]; y = Clip s min=0.5 max=6.0",
    "opset 9; in x f32[3,4]; u = Unsqueeze x axes=[1]; p = Pad u pads=[0,0,1,0,0,1] value=1.5;"
    "s = Softmax p axis=1; a,b = Split s axis=2 split=[2,4]; y = Squeeze b axes=[1]",
    /* Maps. */
    X F "l f32[] 0;" F "h f32[] 6; y = Clip x,l,h",
    X F "w f32[4]; a = LeakyRelu x alpha=0.25; y = PRelu a,w",
    X "a = Cast x to=7;" F "k i64[1] 3; b = Mod a,k; c = Div b,k; d = Pow c,k; y = CastLike d,x",
    X "a = Cast x to=6;" F
      "k i32[1] 3; b = Mod a,k fmod=1; c = Mul b,k; d = Abs c; y = MatMul d,a2;"
      "a2 = Transpose a",
    X "a = IsNaN x; b = IsInf x detect_negative=0; c = And a,b; d = Or c,a; e = Xor d,b; y = Not e",
    X "a = Sum x,x,x; b = Mean a,x; y = Dropout b",
    /* Constants, and sizes worked out from the rows. */
    ROWS "t = Concat n,one axis=0; z = ConstantOfShape t; y = Concat z,x axis=1",
    ROWS "r = Range zero,n,one; y = Gather x,r",
    ROWS "k = Constant value_ints=[2,-1]; t = Concat n,k axis=0; y = Reshape x,t",
    ROWS F "k i64[1] 5000; q = Div n,k; f = Cast q to=1; y = Add x,f",
    "in x f32[4,4]; e = EyeLike x k=1;" F "d i64[] 1; t = Trilu x,d upper=0; y = Add e,t",
    /* Functions and control flow. */
    "function G; in a; default k=0.5; b = LeakyRelu a alpha=$k; out b; end;"
    "function H; opset 11; in a; in m; b = acme.G a k=$j; c = Clip b,m; out c; end;" X
    "h = acme.H x j=0.25; y = acme.H h",
    X "graph t;" F "w f32[4]; a = Mul x,w; out a; end; graph e; out x; end;" F
      "c bool[] 1; y = If c then_branch=@t else_branch=@e",
    X "graph b; in i; in c; in s; t = Add s,x; out c t s; end;" F "m i64[] 3;" F
      "go bool[] 1; z,y = Loop m,go,x body=@b",
    "in x f32[n,3,2]; graph b; in s; in e; t = Add s,e; out t t; end;" F "z f32[2];"
    "s,y = Scan z,x body=@b num_scan_inputs=1 scan_input_axes=[1] scan_output_axes=[1]",
    /* Operators that are made of others. */
    "in x f32[n,3,3]; y = Det x",
    IMAGE "y = MeanVarianceNormalization x",
    "in x f32[n,1,3,3,3];" F "w f32[2,1,2,2,2]; c = Conv x,w; m = MaxPool c kernel_shape=[2,1,1];"
    "y = AveragePool m kernel_shape=[1,2,1]",
    X F "k i64[1] 7; y = CenterCropPad x,k axes=[1]",
    X "in k i64[n]; y = ReverseSequence x,k batch_axis=0 time_axis=1",
    X "in k i64[n];" F "w f32[4]; y = SoftmaxCrossEntropyLoss x,k,w ignore_index=1",
    X "in k i64[n]; y = NegativeLogLikelihoodLoss x,k reduction=none",
    X "in k i64[n,2];" F "w f32[3,4,2]; y = GroupedMatMul x,w,k",
    X F "k i64[] 1; y = CumProd x,k",
    "in x f32[n,2,5];" F "w f32[2,1,3]; y,s = CausalConvWithState x,w activation=silu",
    "in x f32[n,3,4]; in g f32[n,3,2]; y = LinearAttention x,x,x,_,g,g q_num_heads=2 "
    "kv_num_heads=2",
    "in x f32[n,2,3,4]; graph m; in s; t = Tanh s; out t; end;"
    "y = preview.FlexAttention x,x,x score_mod=@m",
    /* Moving elements. */
    IMAGE "t = Transpose x perm=[0,2,3,1]; y = Flatten t axis=1",
    X LISTS F "e i64[1] -9;" F "k i64[1] -1; y = Slice x,k,e,one,k",
    X LISTS "u = Unsqueeze x,one;" F "k i64[3] 1 3 4; y = Expand u,k",
    X F "k i64[2] 1 2; y = Tile x,k",
    X "a,b = Split x axis=1 num_outputs=2; y = Concat b,a axis=-1",
    X F "p i64[4] 0 2 0 -1; y = Pad x,p mode=reflect",
    X LISTS F "p i64[2] 1 3;" F "v f32[] 2; y = Pad x,p,v,one",
    /* Recurrences, products by equation, and signals. */
    SEQUENCE F "w f32[2,4,4];" F "r f32[2,4,1];" F "b f32[2,8];" F "p f32[2,3];"
               "y,h,c = LSTM x,w,r,b,_,_,_,p direction=bidirectional layout=1 clip=2.0",
    "in x f32[1,1,4]; in h f32[1,1,1];" F "w f32[1,3,4];" F "r f32[1,3,1];"
    "a,y = GRU x,w,r,_,_,h linear_before_reset=1",
    SEQUENCE "in l i32[n];" F "w f32[1,2,4];" F "r f32[1,2,2];"
             "y = RNN x,w,r,_,l layout=1 activations=[Elu] activation_alpha=[0.5]",
    IMAGE F "w f32[4,2]; y = Einsum x,w equation=nijj,ki->nk",
    "in x f32[n,4,2]; y = DFT x inverse=1 onesided=1",
    "in x f32[n,8,1];" F "k i64[] 4; a = HannWindow k; b = HammingWindow k periodic=0;"
    "c = BlackmanWindow k; w = Sum a,b,c; y = STFT x,k,w",
    X F "k i64[] 6;" F "r i64[] 8000;" F "l f32[] 20;" F "h f32[] 4000;"
        "m = MelWeightMatrix k,k,r,l,h; y = MatMul x,m",
    /* ONNX Runtime's fused operators, and attention's rarer forms. */
    IMAGE F "w f32[2,2,1,1]; y = ms.FusedConv x,w,_,x activation=Clip activation_params=[0.0,6.0]",
    X F "w f32[4,4]; a = ms.FusedGemm x,w activation=Elu activation_alpha=0.5;"
        "b = ms.FusedMatMul a,w transB=1 alpha=0.5; y = ms.TransposeMatMul b,w",
    "in x i32[1,3]; typed t u8[4,2] 1 2 3 4 5 6 7 8; typed g u8[2] 1 2; s f32[] 0.5; typed z u8[] "
    "3;"
    "typed w i8[2,6] 1 2 3 4 5 6 -1 -2 -3 -4 -5 -6; b f32[6]; typed r i8[1,1,4] 1 2 3 4;"
    "typed v i8[1,2,4] 1 2 3 4 5 6 7 8; u f32[1] 0.1; typed o i8[1] 0;"
    "e = ms.QEmbedLayerNormalization x,_,t,t,_,g,g,_,s,s,_,s,s,z,z,_,z,z; q = QuantizeLinear e,s,z;"
    "a = ms.QAttention q,w,b,s,s,_,z num_heads=1;"
    "y = ms.DynamicQuantizeLSTM a,v,r,_,_,_,_,_,u,o,u,o",
    "in x i32[n,length];" F "t f32[8,4];" F "g f32[4];" F "w f32[4,12];"
    "e,m = ms.EmbedLayerNormalization x,_,t,t,_,g,g,x; a = ms.Attention e,w,_,m num_heads=2;"
    "b = ms.SkipLayerNormalization a,e,g,g,g; c = ms.SkipSimplifiedLayerNormalization b,a,g;"
    "y = SimplifiedLayerNormalization c,g",
    SEQUENCE "in p i64[n,length];" F "t f32[8,1]; q = ms.RotaryEmbedding x,p,t,t;"
             "k = RotaryEmbedding x,t,t,p num_heads=1 rotary_embedding_dim=2 interleaved=1;"
             "y = ms.MultiHeadAttention q,k,x,_,p num_heads=2 unidirectional=1",
    "in x f32[n,2,4]; in l i32[n];" F "k i32[] 2;" F "t f32[8,1];"
    "y = ms.GroupQueryAttention x,x,x,_,_,l,k,t,t num_heads=2 kv_num_heads=2 do_rotary=1",
    "opset 24;" IMAGE "in l i64[n]; a,b,c,y = Attention x,x,x,_,_,_,l qk_matmul_output_mode=3",
    X "a = RandomNormal shape=[4] mean=1.0; b = RandomUniform shape=[1] high=2.0 seed=3.0;"
      "y = Sum x,a,b",
    /* Sizes that depend on the data. */
    X "y = NonZero x",
    X "y,a,b,c = Unique x axis=1 sorted=0; out y a b c",
    "in x f32[4]; k = Cast x to=9; y = Compress x,k axis=0",
    "in x f32[1,3,4]; in s f32[1,2,3];" F "k i64[1] 2;" F "o f32[1] 0.5;"
    "y = NonMaxSuppression x,s,k,o,o center_point_box=1",
    "in x i64[];" F "k i64[] 2; y = Range x,k,k",
    /* Storage types, and quantisation. */
    "in x u8[n,4]; a = BitwiseAnd x,x; b = BitwiseOr a,x; c = BitwiseXor b,x; d = BitwiseNot c;"
    "e = BitShift d,x direction=LEFT; f = BitShift e,x direction=RIGHT; y = Cast f to=10",
    X SCALE "a = QuantizeLinear x,s,z; b = DequantizeLinear a,s,z; c = ms.QuantizeLinear b,s,z;"
            "y = ms.DequantizeLinear c,s,z",
    X SCALE F "w u8[4,2]; q,t,u = DynamicQuantizeLinear x; y = MatMulInteger q,w,u,z",
    X SCALE F "w u8[4,4]; a = ms.DynamicQuantizeMatMul x,w,s,z; q = QuantizeLinear a,s,z;"
              "b = QLinearMatMul q,s,z,w,s,z,s,z; c = ms.QGemm b,s,z,w,s,z,_,s,z;"
              "y = ms.MatMulIntegerToFloat c,w,s,s,z,z",
    "in x u8[n,2,4,4];" SCALE F "w u8[2,2,1,1]; a = QLinearConv x,s,z,w,s,z,s,z;"
    "b = ms.QLinearAveragePool a,s,z,s,z kernel_shape=[2,2];"
    "c = ms.QLinearGlobalAveragePool b,s,z,s,z; y = ConvInteger c,w,z,z",
    "in x u8[n,4];" SCALE F "m bool[4] 1 0 1 1; a = ms.QLinearAdd x,s,z,x,s,z,s,z;"
    "b = ms.QLinearMul a,s,z,x,s,z,s,z; c = ms.QLinearSigmoid b,s,z,s,z;"
    "d = ms.QLinearLeakyRelu c,s,z,s,z; e = ms.QLinearSoftmax d,s,z,s,z opset=13;"
    "f = ms.QLinearWhere m,e,s,z,x,s,z,s,z; y = ms.QLinearConcat s,z,f,s,z,x,s,z axis=1",
    "in x i64[n,2];" F "t u8[2,8];" F "s f32[2,1];" F "z u8[2,1];"
    "e = ms.GatherBlockQuantized t,x,s,z block_size=16;"
    "y = ms.MatMulNBits e,t,s,z K=16 N=2 bits=4 block_size=16",
    /* Lookups. */
    "in x i64[n,length];" F "t f32[3,4]; y = Gather t,x",
    X F "i i64[] 2; y = Gather x,i axis=1",
    X "in i i64[n,2]; y = GatherElements x,i axis=1",
    "in x f32[2,4];" F "k i64[2,2] 1 0 0 -1; y = GatherND x,k",
    X F "d i64[] 3;" F "v f32[2]; y = OneHot x,d,v axis=1",
    /* Reductions and norms. */
    SEQUENCE LISTS "y = ReduceSum x,one keepdims=0",
    IMAGE F "a i64[2] 1 3; y = ReduceLogSumExp x,a",
    SEQUENCE LISTS "y = CumSum x,one exclusive=1 reverse=0",
    SEQUENCE "y = ArgMax x axis=1 select_last_index=1",
    X F "k i64[1] 2; v,y = TopK x,k largest=0; out v y",
    SEQUENCE "y = LogSoftmax x axis=1",
    X F "w f32[4]; a,m,y = LayerNormalization x,w,w axis=1 epsilon=0.5; out a m",
    X F "w f32[4]; y = RMSNormalization x,w",
    /* Products. */
    X F "w f32[4,4];" F "b f32[4]; y = Gemm x,w,b transB=1 alpha=0.5 beta=2.0",
    X F "w f32[4,4];" F "b f32[4]; s = Sub x,b; m = MatMul s,w; a = Add m,b; r = Relu a;"
        "y = MatMul r,w",
    SEQUENCE "t = Transpose x perm=[0,2,1]; y = MatMul x,t",
    /* Windows. */
    CONV "n = BatchNormalization c,b,b,b,b; r = Relu n; a = Add r,x; y = GlobalAveragePool a",
    CONV "j = Concat c,x axis=1;" F "p i64[8] 0 0 1 1 0 0 1 1; t = Pad j,p; y = MaxPool t "
         "kernel_shape=[2,3] strides=[2,1] dilations=[1,2] ceil_mode=1",
    IMAGE F
    "w f32[2,1,2,2]; y = Conv x,w group=2 auto_pad=SAME_LOWER strides=[2,2] dilations=[1,1]",
    IMAGE "y = AveragePool x kernel_shape=[3,2] pads=[1,0,1,1] count_include_pad=1 strides=[1,2]",
    "in x f32[n,2,length];" F "w f32[2,2,3]; c = Conv x,w pads=[1,1];"
    "m = MaxPool c kernel_shape=[1]; y = AveragePool m kernel_shape=[2] auto_pad=SAME_UPPER",
    "in x f32[n,1,2,3,3]; in w f32[2,1,1,2,2]; c = Conv x,w; m,i = MaxPool c kernel_shape=[1,2,2];"
    "u = MaxUnpool m,i kernel_shape=[1,2,2]; l = LpPool u kernel_shape=[2,1,1]; y = GlobalLpPool l",
    CONV
    "t = ConvTranspose c,w,b strides=[2,3] pads=[1,0,0,1] output_padding=[1,0];"
    "n = InstanceNormalization t,b,b; g = GroupNormalization n,b,b num_groups=1; y = LRN g size=3",
    "in x f32[n,4,4];" F "s i64[2] 3 3;" F "k i64[2] 2 2; y = Col2Im x,s,k",
    /* Resizing and sampling. */
    CONV F
    "s f32[4] 1 1 2 0.6; r = Resize c,_,s mode=cubic antialias=1; d = SpaceToDepth r blocksize=2;"
    "y = DepthToSpace d blocksize=2 mode=CRD",
    IMAGE F "r f32[4] 0 0.25 1 1.5;" F "s i64[2] 3 5; y = Resize x,r,_,s axes=[2,3] mode=linear "
            "coordinate_transformation_mode=tf_crop_and_resize keep_aspect_ratio_policy=not_larger",
    "opset 9;" IMAGE F "s f32[4] 1 1 2 2; y = Upsample x,s",
    IMAGE "in t f32[n,2,3];" F "s i64[4] 1 2 3 3; g = AffineGrid t,s; y = GridSample x,g",
    "in x f32[1,2,4,4]; in r f32[2,4];" F "i i64[2] 0 0; y = RoiAlign x,r,i output_height=2",
    IMAGE "in o f32[n,8,3,3];" F "w f32[2,2,2,2]; y = DeformConv x,w,o",
    /* Scatters. */
    "in x f32[3,4]; in u f32[2];" F "i i64[2,2] 1 0 1 2; a = ScatterND x,i,u; in j i64[2,2];"
    "b = ScatterND a,j,u reduction=add; g = GatherND b,j; y = ScatterND b,i,g reduction=max",
    X "in i i64[n,4]; y = ScatterElements x,i,x axis=1 reduction=mul",
    "opset 9;" X "in i i64[n,4]; y = Scatter x,i,x axis=1",
    "opset 24; in x f32[n,4,2]; in u f32[n,1,2]; in i i64[n]; y = TensorScatter x,u,i "
    "mode=circular",
    /* Attention. */
    SEQUENCE "y = Attention x,x,x q_num_heads=2 kv_num_heads=2 is_causal=1 softcap=2.0",
    "in x f32[n,2,3,4]; in p f32[n,2,2,4];" F "m bool[3,4];"
    "y,k,v = Attention x,x,x,m,p,p scale=0.5 left_window_size=1; out k",
    HEADS "d = Div s,two; a = Add d,m; p = Softmax a;" JOINED,
    HEADS "h = Less m,two;" F "low f32[] -1e9; f = Where h,low,s; e = Softmax f; i = IsNaN e;" F
          "z f32[] 0; p = Where i,z,e;" JOINED,
    /* Chains that become one layer. */
    X "s = Sigmoid x; y = Mul x,s",
    X F "r f32[] 1.4142135;" F "o f32[] 1;" F "h f32[] 0.5; d = Div x,r; e = Erf d; a = Add e,o;"
        "m = Mul x,a; y = Mul m,h",
    X F "k f32[] 0.044715;" F "r f32[] 0.7978846;" F "o f32[] 1;" F "h f32[] 0.5;" F "p f32[] 3;"
        "a = Pow x,p; b = Mul k,a; c = Add x,b; e = Mul r,c; t = Tanh e; f = Add o,t; g = Mul h,x;"
        "y = Mul g,f",
    X LISTS F "p f32[] 2; m = ReduceMean x,one; c = Sub x,m; s = Pow c,p; v = ReduceMean s,one;"
              "e = Add v,p; r = Sqrt e; y = Div c,r",
    X LISTS F "p f32[] 2; s = Mul x,x; v = ReduceMean s,one; e = Add v,p; r = Sqrt e;"
              "i = Reciprocal r; y = Mul x,i",
    /* scikit-learn. */
    X "i = ml.Imputer x imputed_value_floats=[7.0] replaced_value_float=nan;"
      "s = ml.Scaler i offset=[1.0] scale=[2.0]; y = ml.Normalizer s norm=L2",
    X "y,p = ml.LinearClassifier x coefficients=[1.0,0.0,0.0,1.0,2.0,0.0,3.0,1.0] "
      "intercepts=[0.0,1.0] classlabels_ints=[7,9] post_transform=SOFTMAX;"
      "z = ml.ZipMap p classlabels_int64s=[7,9]; out z",
    X "y = ml.LinearRegressor x coefficients=[1.0,2.0,3.0,4.0] intercepts=[0.5] targets=1",
    X F "k i64[2] 2 0; e = ml.ArrayFeatureExtractor x,k; y = ml.OneHotEncoder e cats_int64s=[0,1] "
        "zeros=0",
    NULL,
};

const char *const yaml_seeds[] = {
    "inputs:\n  m: {shape: [4], type: bool}\nlayers:\n- {type: compact, length: [2]}\n",
    "input: 4\nlayers:\n- {type: compress, from: [input, input]}\n",
    "input: 4\nlayers:\n- {type: if_less, b: 0, yes: 1, no: 0}\n- {type: mul_or_zero, b: input}\n",
    "inputs:\n  b: [1, 3, 4]\n  s: [1, 2, 3]\nlayers:\n- {type: nms, from: [b, s]}\n",
    "inputs:\n  b: [1, 3, 4]\n  s: [1, 2, 3]\n  k: {shape: [1], type: int64}\n  o: [1]\n"
    "layers:\n- {type: suppress, from: [b, s, k, o], length: 2}\n",
    "version: 1\nname: xor\ninput: 2\nlayers:\n"
    "- &first {name: a, type: dense, units: 2, weight: [[1, 1], [1, 1]], bias: [0, -1],\n"
    "          activation: {type: elu, alpha: 0.5}, strategy: fused}\n"
    "- {<<: *first, name: b, weight_order: inputs_units, strategy: layered}\n"
    "- softmax\n"
    "labels: [no, 'yes']\n",
    "input: {shape: [4], type: int16}\nlayers:\n- {type: bitwise_not}\n- {type: cast, to: uint4}\n",
    "inputs:\n  ids: {shape: [length], type: int64}\n  mask: {shape: [length], type: bool}\n"
    "constants:\n  table: {shape: [2, 2], values: [1, 2, 3, -.inf]}\n"
    "layers:\n"
    "- {name: e, type: embedding, weight: table, from: ids}\n"
    "- {name: n, type: layer_norm, weight: [1, 2], bias: false}\n"
    "- {type: attention, from: [n, n, e, mask], heads: 1, causal: true}\n"
    "- {type: rms_norm, weight: [1, 2]}\n"
    "- {type: reshape, shape: [length, 2, 1]}\n"
    "- {name: y, type: reduce_mean, axes: [0]}\n"
    "outputs: {y: {shape: [2], batch_axis: false}, copy: ids}\n",
    "input: [4, 4, 1]\nlayers:\n"
    "- {type: conv2d, out_channels: 1, kernel_size: [1, 2], stride: 1, padding: [0, 1], dilation: "
    "1,\n"
    "   groups: 1, layout: channels_last, weight: [[[[1, 2]]]], bias: [3]}\n"
    "- {type: batch_norm, axis: -1, weight: [1], bias: [0], running_mean: [1], running_var: [2]}\n"
    "- {type: prelu, axis: -1, weight: [0.25]}\n"
    "- {type: clip, low: 0, high: 6}\n"
    "- flatten\n",
    "input: [4, 1, 2]\nlayers:\n"
    "- {type: depth_to_space, block_size: 2}\n"
    "- {type: conv_transpose1d, out_channels: 1, kernel_size: 1, weight: [[[1]], [[2]]]}\n"
    "- {type: conv_transpose2d, out_channels: 1, kernel_size: [1, 2], stride: 2, output_padding: "
    "1,\n"
    "   weight: [[[[1, 2]]]]}\n"
    "- {type: space_to_depth, block_size: 1, mode: dcr}\n"
    "- {type: group_norm, groups: 1, weight: [2], bias: [1]}\n"
    "- {type: local_response_norm, size: 2}\n",
    "input: [1, 2, 2, 2]\nlayers:\n"
    "- {type: conv_transpose3d, out_channels: 1, kernel_size: 1, weight: [[[[[2]]]]]}\n"
    "- {type: as_strided, shape: [1, 2, 2, 2], strides: [0, 1, -4, 2], offset: 4}\n"
    "- {type: avg_pool3d, kernel_size: 2, divisor_override: 3}\n",
    NULL,
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

const char *const seed_words[] = {
    /* YAML */
    "version: ", "input: ", "inputs: ", "weights: ", "constants: ", "layers: ", "outputs: ",
    "labels: ", "name: ", "type: ", "from: ", "activation: ", "strategy: ", "shape: ", "reshape: ",
    "values: ", "batch_axis: ", "int64", "int32", "bool", "float32", "true", "false", "null",
    ".nan", "length", "[]", "{}", "&a ", "*a", "<<: ", "!!str ", "---", "\\xef\\xbb\\xbf",
    /* ONNX */
    "ai.onnx.ml", "location", "offset", "SAME_UPPER", "VALID", "edge", "wrap", "LOGISTIC", "value",
    /* .npy and safetensors */
    "True", "False", "<f2", ">f8", "|b1", "|u1", "=i4", "<u8", "()", "__metadata__", "BF16", "F16",
    "F64", "I8", "U16", "I64", "U64", "BOOL", "F8_E4M3", NULL};
