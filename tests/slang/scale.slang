import gains;

struct Stage { float4x3 place; float weight; };
struct Push { Stage* stages; };
[[vk::push_constant]] ConstantBuffer<Push> push;
RWStructuredBuffer<float> result;

[ForceInline] float weighed(Stage stage) {
    return stage.weight * GAIN * gain();
}

[numthreads(1, 1, 1)] void weigh() {
    result[0] = weighed(push.stages[1]);
}

[numthreads(1, 1, 1)] void move() {
    result[1] = mul(push.stages[1].place, float3(0, 0, 1)).y;
    result[2] = ((float*)push.stages)[14];
}
